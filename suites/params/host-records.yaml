version: 1
about: The history holds the host's own records, most of which have no `content`.
steps:
  - turn: {}
  - call:
      method: assemble
      set:
        /messages:
          - { role: compactionSummary, summary: Earlier work., tokensBefore: 9000, timestamp: 1 }
          - { role: branchSummary, summary: Another branch., fromId: e1, timestamp: 2 }
          - { role: bashExecution, command: ls, output: notes.txt, exitCode: 0, cancelled: false, truncated: false, timestamp: 3 }
          - { role: bashExecution, command: cat notes.txt, output: Private notes., exitCode: 0, cancelled: false, truncated: false, excludeFromContext: true, timestamp: 4 }
          - { role: custom, customType: note, content: A note., display: false, timestamp: 5 }
          - { role: user, content: Go on., timestamp: 6 }
