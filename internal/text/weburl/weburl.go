// Package weburl parses URLs leniently, as people write them, and removes their secrets for display.
package weburl

import (
	"encoding/hex"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"
)

// Is reports whether location is a URL, as opposed to a path.
func Is(location string) bool {
	scheme, _, found := strings.Cut(location, "://")
	return found && !strings.Contains(scheme, "/")
}

// IsHTTP reports whether u is an http or https URL with a host.
func IsHTTP(u *url.URL) bool {
	return (u.Scheme == "https" || u.Scheme == "http") && u.Hostname() != ""
}

// Parse reads a download's URL. As a browser would, it escapes spaces and stray
// percent signs. Its errors never quote the URL.
func Parse(text string) (*url.URL, error) {
	u, err := url.Parse(escapeStrays(escapeUserInfo(strings.TrimSpace(text))))
	switch {
	case err != nil:
		return nil, errors.New("not a valid URL")
	case u.Scheme != "http" && u.Scheme != "https" && u.Scheme != "s3":
		return nil, errors.New("a URL must start with https://, http:// or s3://")
	case u.Hostname() == "":
		return nil, errors.New("the URL names no host")
	}
	if digits, ok := strings.CutPrefix(u.Fragment, "sha256="); ok {
		if sum, err := hex.DecodeString(digits); err != nil || len(sum) != 32 {
			return nil, errors.New("#sha256= must be followed by 64 hexadecimal digits")
		}
	}
	return u, nil
}

// escapeUserInfo escapes each # in a password. An unescaped # would start the URL's fragment, and the text before it
// would be read as a host and a port.
func escapeUserInfo(text string) string {
	withUser := regexp.MustCompile(`^[^/]*//[^/?#]*:[^/]*@`).FindString(text)
	return strings.ReplaceAll(withUser, "#", "%23") + text[len(withUser):]
}

func escapeStrays(s string) string {
	var b strings.Builder
	for i := range len(s) {
		c := s[i]
		stray := c <= ' ' || c > '~' || strings.IndexByte("\"<>\\^`{|}", c) >= 0
		if c == '%' {
			digits, _ := hex.DecodeString(s[i+1 : min(i+3, len(s))])
			stray = len(digits) == 0
		}
		if stray {
			fmt.Fprintf(&b, "%%%02X", c)
		} else {
			b.WriteByte(c)
		}
	}
	return b.String()
}

// Redact drops a URL's user, password, query and fragment. A path is returned as it is.
func Redact(location string) string {
	if !Is(location) {
		return location
	}
	scheme, rest, _ := strings.Cut(escapeUserInfo(strings.TrimSpace(location)), "://")
	// A password with an unescaped /, ? or # makes the URL invalid. Then the best guess is that it ends at the last @.
	end := len(rest)
	if i := strings.IndexAny(rest, "/?#"); i >= 0 {
		if _, err := url.Parse("//" + rest[:i]); err == nil {
			end = i
		}
	}
	rest = rest[strings.LastIndexByte(rest[:end], '@')+1:]
	if i := strings.IndexAny(rest, "?#"); i >= 0 {
		rest = rest[:i]
	}
	return scheme + "://" + rest
}

// Cause unwraps a [url.Error], whose message includes the URL and any secret in it. Other errors are returned as is.
func Cause(err error) error {
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		return Cause(wrapper.Err)
	}
	return err
}
