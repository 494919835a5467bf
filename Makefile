# make build | test | lint | bench | fuzz | dist | install | clean

PREFIX ?= /usr/local
MODULE := example.com/cfn-bootstrap
HELPERS := cfn-init cfn-signal cfn-hup cfn-get-metadata
TOOLS := $(CURDIR)/.tools
FUZZTIME ?= 5m

LDFLAGS := -s -w -buildid= $(if $(VERSION),-X $(MODULE)/internal/version.Number=$(VERSION))
BUILD := CGO_ENABLED=0 go build -trimpath -buildvcs=false -tags lambda.norpc -ldflags '$(LDFLAGS)'

# The tools stay out of go.mod. Each lives in a directory named for its version.
LINT := $(TOOLS)/golangci-lint-v2.15.0/golangci-lint
NFPM := $(TOOLS)/nfpm-v2.48.0/nfpm

.PHONY: build test lint bench fuzz dist install uninstall clean

build:
	$(BUILD) -o bin/ ./cmd/cfn-bootstrap ./cmd/cfn-resource-bridge
	@for name in $(HELPERS); do ln -sf cfn-bootstrap bin/$$name; done

test:
	test/run

lint: $(LINT)
	go vet ./...
	GOOS=darwin go vet ./cmd/...
	$(LINT) run ./...

bench: build
	test/provision
	go run ./test/bench $(if $(PEER),-peer '$(PEER)') $(if $(ONLY),-only '$(ONLY)') bin

fuzz:
	@grep -rHo --include='*_test.go' '^func Fuzz[A-Za-z0-9]*' . | while IFS=': ' read -r file _ name; do \
		echo "$$name"; go test "$$(dirname "$$file")" -run '^$$' -fuzz "^$$name$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 2s || exit; done

dist: $(NFPM)
	go run -ldflags '$(LDFLAGS)' ./packaging/dist -nfpm '$(NFPM)' -out '$(or $(DIST),dist)' \
		$(if $(SIGN_KEY),-key '$(SIGN_KEY)') $(if $(TARGETS),-targets '$(TARGETS)')

install uninstall: build
	bin/cfn-bootstrap $@ --root '$(or $(DESTDIR),/)' --prefix '$(PREFIX)'

clean:
	rm -rf bin dist

$(LINT):
	GOBIN=$(@D) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0

$(NFPM):
	GOBIN=$(@D) go install github.com/goreleaser/nfpm/v2/cmd/nfpm@v2.48.0
