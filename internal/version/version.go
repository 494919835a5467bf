// Package version holds the release's number.
package version

// Number is the release's version. The linker overrides it when make is given a VERSION.
var Number = "1.0.0" //nolint:gochecknoglobals // only the linker writes it
