"""The `lvb-fast` command: one module for each subcommand."""
