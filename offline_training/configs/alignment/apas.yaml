# The defaults, which want a GPU. docs/alignment.md lists every key.
{}
