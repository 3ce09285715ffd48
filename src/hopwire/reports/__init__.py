"""What people read: plots, HTML pages, CSV tables, and a campaign's claims in words."""
