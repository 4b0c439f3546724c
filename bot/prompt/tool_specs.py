from bot.json_object import Json as Json
