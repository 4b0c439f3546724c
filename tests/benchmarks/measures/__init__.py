"""One benchmark a file, named after it: `async def run(lab)` returns the rows of the table."""
