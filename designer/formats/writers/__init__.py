"""Markdown, plain values and tables as Word, Excel, CSV, Markdown and text files. No Django here."""
