"""What is done with the log and the answers afterwards: verifying, searching, exporting and erasing."""
