"""Charts: the block that asks for one in Markdown, and the figures that it shows. No Django here."""
