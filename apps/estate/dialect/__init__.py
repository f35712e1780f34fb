"""How an estate stores what Tillwatch reads: its words, clocks, units and spellings, and the SQL that undoes them."""
