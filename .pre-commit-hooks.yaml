- id: lspd-check
  name: lspctl check --new
  description: Report the errors that the staged changes introduce, in any file
  entry: lspctl check --new --severity error
  language: system
  # A change can break a file that is not staged, and so can a deletion.
  pass_filenames: false
  always_run: true
  stages: [pre-commit]
