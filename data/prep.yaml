# A small project, written for prep, with duplicates, junk and made-up personal data for it to catch.
sources:
  news: {path: inputs/news, licence: CC0-1.0}        # JSONL; each subfolder is a batch
  pages: {path: inputs/pages, licence: CC0-1.0}      # saved HTML pages
  essays: {path: inputs/essays, kind: book, licence: CC0-1.0}
  chats: {path: inputs/chats, kind: dialogue, licence: CC0-1.0}
  code: {path: inputs/code, kind: code, licence: CC0-1.0}
rules:
  languages: [zh, en]
  min_chars: 50
pack:
  seq_len: 256       # short rows, since there is so little text
  validation: 0.1
