"""Finance's file of disputed payments, answered row by row. `answers.answer_disputes` is the way in."""
