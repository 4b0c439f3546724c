"""The blocks, usage and container that come with a tool which Anthropic runs."""

from tests.fakes.claude.errors import require

CONTAINER = {"id": "container_fake", "expires_at": "2099-01-01T00:00:00Z"}


def add_served(message, body, reply):
    name, input = reply.served
    offered = {tool["name"] for tool in body.get("tools", ()) if "input_schema" not in tool}
    require(name in offered, "tools", f"the script runs {name}, which was not offered")
    id = f"srvtoolu_{message['id']}"
    message["content"][1:1] = [
        {"type": "server_tool_use", "id": id, "name": name, "input": input},
        {"type": f"{name}_tool_result", "tool_use_id": id, "content": _result(name, input, reply.pages)},
    ]
    if reply.pages and reply.deltas:
        place = {"type": "web_search_result_location", "encrypted_index": "e", "cited_text": "…"}
        message["content"][-1]["citations"] = [
            place | {"url": url, "title": title} for url, title in reply.pages.items()
        ]
    counts = {f"{tool}_requests": int(name == tool) for tool in ("web_search", "web_fetch")}
    message["usage"]["server_tool_use"] = counts
    if name == "code_execution":
        message["container"] = CONTAINER


def _result(name, input, pages):
    if name == "web_search":
        found = {"type": "web_search_result", "encrypted_content": "e"}
        return [found | {"url": url, "title": title} for url, title in pages.items()]
    if name == "web_fetch":
        source = {"type": "text", "media_type": "text/plain", "data": "A page."}
        return {
            "type": "web_fetch_result",
            "url": input["url"],
            "content": {"type": "document", "source": source},
        }
    return {"type": "code_execution_result", "stdout": "", "stderr": "", "return_code": 0, "content": []}
