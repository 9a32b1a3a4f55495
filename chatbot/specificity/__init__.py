"""The measures of a reply, their levels, and sampling toward them."""
