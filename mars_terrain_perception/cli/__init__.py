"""The `mars-perception` command."""
