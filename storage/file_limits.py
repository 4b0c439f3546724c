"""The stated limits on scanning, listing, reading and searching."""

MB = 1_000_000

MAX_SCANNED_FOLDERS = 200_000
MAX_WATCHED_FOLDERS = 2_000
LISTING_ENTRIES = 200
MAX_PATH_DEPTH = 20

STALL_SECONDS = 30.0
SLOWEST_BYTES_A_SECOND = MB // 2
# A folder with this many slow calls under way takes no more, and nor does a root with this many stalled folders.
SLOW_SECONDS, MAX_SLOW_CALLS, MAX_STALLED_FOLDERS = 2.0, 16, 8

MAX_FILE_BYTES = 50 * MB
MAX_UNPACKED_BYTES = 300 * MB
MAX_TEXT_CHARS = 30_000_000
MAX_PDF_PAGES = 2_000
MAX_PIXELS = 120_000_000
PAGE_CHARS = 16_000
MAX_MEMBERS = 500  # of a ZIP or a mail
MAX_NESTING = 3

# Claude takes 32 MB and 100 PDF pages in one request, which may hold several readings, as base64.
MAX_SCAN_BYTES = 10 * MB
SCAN_PAGES = 20
PHOTO_SIDE = 1_568

WORKERS = 2
WORKER_SECONDS = 20.0
WORKER_BYTES = 1_500 * MB
CACHE_BYTES = 500 * MB
CACHE_ENTRIES = 5_000

MAX_QUERY_CHARS = 200
MAX_HITS = 50
HITS_PER_FILE = 10
SEARCH_ENTRIES = 2_000
SEARCH_SECONDS = 20.0
