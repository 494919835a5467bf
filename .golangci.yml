version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - gochecknoglobals
    - gochecknoinits
    - gocritic
    - intrange
    - lll
    - nilerr
    - nilnil
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign
  settings:
    errcheck:
      # Where closing can lose data, the code checks it or syncs first.
      exclude-functions:
        - (io.Closer).Close
        - (io.ReadCloser).Close
        - (*os.File).Close
        - (*os.Root).Close
        - (net.Conn).Close
        - golang.org/x/sys/unix.Close
        - golang.org/x/sys/windows.Close
        - (golang.org/x/sys/windows/registry.Key).Close
        - os.Remove
        - os.RemoveAll
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
    depguard:
      # A rule for each layer of docs/development.md: only that layer and those above it may import it.
      # A package that no rule names is in layer 6.
      rules:
        layer-1:
          files:
            - $all
            - "!$test"
            - "!${config-path}/{test,cmd,packaging/dist}/**"
            - "!${config-path}/internal/cli/**"
          deny:
            - {pkg: example.com/cfn-bootstrap/internal/cli, desc: it is in a higher layer}
        layer-2:
          files:
            - $all
            - "!$test"
            - "!${config-path}/{test,cmd,packaging/dist}/**"
            - "!${config-path}/internal/{cli,app}/**"
          deny:
            - {pkg: example.com/cfn-bootstrap/internal/app, desc: it is in a higher layer}
        layer-3:
          files:
            - $all
            - "!$test"
            - "!${config-path}/{test,cmd,packaging/dist,packagers,services}/**"
            - "!${config-path}/internal/{cli,app,engine}/**"
          deny:
            - {pkg: example.com/cfn-bootstrap/internal/engine, desc: it is in a higher layer}
            - {pkg: example.com/cfn-bootstrap/packagers, desc: it is in a higher layer}
            - {pkg: example.com/cfn-bootstrap/services, desc: it is in a higher layer}
        layer-4:
          files:
            - $all
            - "!$test"
            - "!${config-path}/{test,cmd,packaging/dist,packagers,services}/**"
            - "!${config-path}/internal/{cli,app,engine,aws,fakeaws,state}/**"
          deny:
            - {pkg: example.com/cfn-bootstrap/internal/aws, desc: it is in a higher layer}
            - {pkg: example.com/cfn-bootstrap/internal/fakeaws, desc: it is in a higher layer}
            - {pkg: example.com/cfn-bootstrap/internal/state, desc: it is in a higher layer}
        layer-5:
          files:
            - $all
            - "!$test"
            - "!${config-path}/{test,cmd,packaging/dist,packagers,services}/**"
            - "!${config-path}/internal/{cli,app,engine,aws,fakeaws,state,logging,sys,transport}/**"
          deny:
            - {pkg: example.com/cfn-bootstrap/internal/logging, desc: it is in a higher layer}
            - {pkg: example.com/cfn-bootstrap/internal/sys, desc: it is in a higher layer}
            - {pkg: example.com/cfn-bootstrap/internal/transport, desc: it is in a higher layer}
        layer-6:
          files:
            - "${config-path}/{initconfig,internal/text}/**"
          deny:
            - {pkg: example.com/cfn-bootstrap/internal/format, desc: it is in a higher layer}
            - {pkg: example.com/cfn-bootstrap/internal/guard, desc: it is in a higher layer}
            - {pkg: example.com/cfn-bootstrap/internal/retry, desc: it is in a higher layer}
            - {pkg: example.com/cfn-bootstrap/internal/secret, desc: it is in a higher layer}
            - {pkg: example.com/cfn-bootstrap/internal/version, desc: it is in a higher layer}
            - {pkg: example.com/cfn-bootstrap/packaging, desc: it is in a higher layer}
        layer-7:
          files:
            - "${config-path}/internal/text/**"
          deny:
            - {pkg: example.com/cfn-bootstrap/initconfig, desc: it is in a higher layer}
        os-calls:
          files:
            - $all
            - "!$test"
            - "!${config-path}/{test,internal/sys}/**"
            - "!**/*_{unix,linux,darwin,windows}.go"
          deny:
            - {pkg: syscall, desc: OS calls belong in internal/sys or in a file with a build tag}
            - {pkg: golang.org/x/sys, desc: OS calls belong in internal/sys or in a file with a build tag}
        test-only:
          files:
            - $all
            - "!$test"
            - "!${config-path}/test/**"
          deny:
            - {pkg: testing, desc: it would ship in the programs}
    lll:
      line-length: 120
      tab-width: 4

formatters:
  enable:
    - gofumpt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
