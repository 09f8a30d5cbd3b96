"""The `evoforest` command. Commands import the library only once they run, so help is instant."""

from evoforest.cli.app import main as main
