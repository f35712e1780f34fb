"""Whether the estate is read while the portal's database is being written."""

from contextlib import ExitStack, contextmanager

from django.db import connections


@contextmanager
def estate_reads():
    """Gives a list with, for each read, whether a transaction begun within the block was open."""
    portal, reads = connections["default"], []
    depth = len(portal.atomic_blocks)

    def note(execute, *query):
        reads.append(len(portal.atomic_blocks) > depth)
        return execute(*query)

    with ExitStack() as stack:
        for alias in ("tms", "jpos", "mms"):
            stack.enter_context(connections[alias].execute_wrapper(note))
        yield reads
