"""`python -m evoforest`."""

from evoforest.cli import main

main()
