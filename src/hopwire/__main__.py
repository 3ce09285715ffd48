"""``python -m hopwire``"""

from hopwire.cli import main

main()
