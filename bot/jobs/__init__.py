"""Work that runs in the background, and the runners that hand it out."""
