version: 1
request: some notes
summary: Notes
files:
- path: notes.txt
  purpose: Notes
