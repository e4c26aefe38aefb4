"""What a learner's agent borrows, because the course doesn't teach it.

Learners' files import these names, and nothing updates those files. So the names must stay.
"""
