# make build | test | test-cdk | test-quick | test-forky | test-vm | compare | cover | lint | api
#      | bench | fuzz | dist | install | clean

PREFIX ?= /usr/local
MODULE := example.com/cfn-bootstrap
HELPERS := cfn-init cfn-signal cfn-hup cfn-get-metadata
TOOLS := $(CURDIR)/.tools
FUZZTIME ?= 5m
ON_WINDOWS = $(shell GOOS=windows go list -deps -f '{{if and .Module .Module.Main}}{{.Dir}}{{end}}' ./cmd/cfn-bootstrap) ./test/windows

LDFLAGS := -s -w -buildid= $(if $(VERSION),-X $(MODULE)/internal/version.Number=$(VERSION))
BUILD := CGO_ENABLED=0 go build -trimpath -buildvcs=false -tags lambda.norpc -ldflags '$(LDFLAGS)'

# The tools stay out of go.mod. Each lives in a directory named for its version.
LINT := $(TOOLS)/golangci-lint-v2.15.0/golangci-lint
NFPM := $(TOOLS)/nfpm-v2.48.0/nfpm
APIDIFF_VERSION := v0.0.0-20261211212107-2c960c75c82f
APIDIFF := $(TOOLS)/apidiff-$(APIDIFF_VERSION)/apidiff
CDK_MODULES := cdk/node_modules/.package-lock.json

.PHONY: build test test-cdk test-quick test-forky test-vm compare cover lint api bench fuzz dist install uninstall clean

build:
	$(BUILD) -o bin/ ./cmd/cfn-bootstrap ./cmd/cfn-resource-bridge ./cmd/cfn-rehearse
	@for name in $(HELPERS); do ln -sf cfn-bootstrap bin/$$name; done

test: test-cdk
	test/run

test-cdk:
ifneq ($(shell command -v npm)$(CI),)
	$(MAKE) $(CDK_MODULES)
	npm --prefix cdk test
else
	@echo "Skipping the CDK library's tests: they need Node.js 20 or later, with npm." >&2
endif

test-quick:
	@test/run quick

test-forky:
	test/run forky

test-vm:
	$(MAKE) dist DIST=dist/vm TARGETS=linux/amd64
	CGO_ENABLED=0 go run ./test/vm $(if $(CUTS),-cuts $(CUTS)) dist/vm/cfn-bootstrap_*_amd64.deb

compare: build
	test/provision
	go run ./test/compare $(if $(CASES),-cases $(CASES)) $(if $(SEQUENCES),-sequences $(SEQUENCES)) \
		$(if $(SEED),-seed $(SEED)) run bin '$(or $(PEER),$(error give the other helpers as PEER=DIR))'

cover:
	test/run cover

lint: $(LINT) $(APIDIFF) $(CDK_MODULES)
	go vet ./...
	GOOS=darwin go vet ./cmd/...
	GOOS=windows go vet $(ON_WINDOWS)
	$(LINT) run ./...
	GOOS=windows $(LINT) run $(ON_WINDOWS)
	test/api/run $(APIDIFF) check
	npm --prefix cdk run lint
	npm --prefix cdk run build

# Records the Go API of a release, from this tree or from its source in FROM.
api: $(APIDIFF)
	test/api/run $(APIDIFF) record '$(or $(FROM),.)'

bench: build
	test/provision bench
	go run ./test/bench $(if $(PEER),-peer '$(PEER)') $(if $(ONLY),-only '$(ONLY)') bin

fuzz:
	@grep -rHo --include='*_test.go' '^func Fuzz[A-Za-z0-9]*' . | while IFS=': ' read -r file _ name; do \
		echo "$$name"; go test "$$(dirname "$$file")" -run '^$$' -fuzz "^$$name$$" \
			-fuzztime $(FUZZTIME) -fuzzminimizetime 2s || exit; done

dist: $(NFPM)
	go run -ldflags '$(LDFLAGS)' ./packaging/dist -nfpm '$(NFPM)' -out '$(or $(DIST),dist)' \
		$(if $(SIGN_KEY),-key '$(SIGN_KEY)') $(if $(TARGETS),-targets '$(TARGETS)')

install uninstall: build
	bin/cfn-bootstrap $@ --root '$(or $(DESTDIR),/)' --prefix '$(PREFIX)'

clean:
	rm -rf bin cover dist cdk/lib cdk/programs cdk/.jsii

$(CDK_MODULES): cdk/package-lock.json
	npm --prefix cdk ci --ignore-scripts --no-audit --loglevel error

$(LINT):
	GOBIN=$(@D) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0

$(APIDIFF):
	GOBIN=$(@D) go install golang.org/x/exp/cmd/apidiff@$(APIDIFF_VERSION)

$(NFPM):
	GOBIN=$(@D) go install github.com/goreleaser/nfpm/v2/cmd/nfpm@v2.48.0
