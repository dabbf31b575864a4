version: "2"

run:
  allow-serial-runners: true

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - exhaustive
    - forbidigo
    - gocognit
    - gocritic
    - intrange
    - misspell
    - modernize
    - nilerr
    - nolintlint
    - revive
    - rowserrcheck
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
  settings:
    exhaustive:
      default-signifies-exhaustive: true
      ignore-types: engine/expr\.Op$ # every function's name is one too
    gocognit:
      min-complexity: 25
    nolintlint:
      require-explanation: true
      require-specific: true
    # The core takes its time from events, so that equal histories give equal decisions.
    forbidigo:
      analyze-types: true
      forbid:
        - pattern: ^time\.(Now|Since|Until|Sleep|After|AfterFunc|Tick|NewTimer|NewTicker)$
          msg: the core reads no clock
        - pattern: ^fmt\.Print
          msg: the core does no I/O
    # The import table of docs/architecture.md.
    depguard:
      rules:
        pure:
          files: ["**/acl/*.go", "**/pools/*.go", "**/placement/*.go", "**/preemption/*.go", "**/scheduler/*.go", "!$test"]
          deny:
            - {pkg: os, desc: the core does no I/O}
            - {pkg: io, desc: the core does no I/O}
            - {pkg: net, desc: the core does no I/O}
            - {pkg: log, desc: the core does no I/O}
            - {pkg: syscall, desc: the core does no I/O}
            - {pkg: sync, desc: one goroutine owns the core}
            - {pkg: context, desc: one goroutine owns the core}
            - {pkg: math/rand, desc: equal histories give equal decisions}
        acl:
          list-mode: strict
          files: ["**/acl/*.go", "!$test"]
          allow: [$gostd]
        pools:
          list-mode: strict
          files: ["**/pools/*.go", "!$test"]
          allow: [$gostd, github.com/allot/allot/acl]
        placement:
          list-mode: strict
          files: ["**/placement/*.go", "!$test"]
          allow:
            - $gostd
            - github.com/agnivade/levenshtein
            - github.com/allot/allot/acl
            - github.com/allot/allot/pools
        preemption:
          list-mode: strict
          files: ["**/preemption/*.go", "!$test"]
          allow: [$gostd, github.com/allot/allot/pools]
        scheduler:
          list-mode: strict
          files: ["**/scheduler/*.go", "!$test"]
          allow:
            - $gostd
            - github.com/allot/allot/acl
            - github.com/allot/allot/placement
            - github.com/allot/allot/pools
            - github.com/allot/allot/preemption
        engine:
          list-mode: lax
          files: ["**/engine/**", "!$test"]
          allow: [github.com/allot/allot/engine]
          deny:
            - {pkg: github.com/allot/allot, desc: the engine knows nothing of scheduling}
        client:
          list-mode: lax
          files: ["**/client/**", "!$test"]
          allow: [github.com/allot/allot/client]
          deny:
            - {pkg: github.com/allot/allot, desc: the client stands alone}
        main:
          list-mode: strict
          files: ["**/cmd/allot/*.go", "!$test"]
          allow: [$gostd, github.com/allot/allot/internal/cli]
  exclusions:
    presets: [std-error-handling]
    rules:
      - linters: [forbidigo]
        path-except: ^(acl|pools|placement|preemption|scheduler)/

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/allot/allot]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
