package health

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"time"

	"example.com/cfn-bootstrap/internal/sys/proc"
	"example.com/cfn-bootstrap/internal/text/weburl"
	"example.com/cfn-bootstrap/services"
)

const probeTimeout = 10 * time.Second

// check is one parsed --wait-for value. shown is its text for messages, with a URL's secrets removed.
type check struct {
	kind, target string
	shown        string
}

func (c check) String() string { return c.shown }

// parseCheck reads http(s)://…, tcp://host:port, unit:NAME or cmd:….
func parseCheck(text string) (check, error) {
	kind, target, _ := strings.Cut(text, ":")
	c := check{kind, target, text}
	var err error
	switch kind {
	case "http", "https":
		c = check{"http", text, weburl.Redact(text)}
		_, err = weburl.Parse(text)
	case "tcp":
		c.target = strings.TrimSuffix(strings.TrimPrefix(target, "//"), "/")
		if _, port, splitErr := net.SplitHostPort(c.target); splitErr != nil || port == "" {
			err = errors.New("must look like tcp://host:port")
		}
	case "unit", "cmd":
		if strings.TrimSpace(target) == "" {
			err = errors.New("nothing follows the colon")
		}
	default:
		c.shown = weburl.Redact(text)
		err = errors.New(`must start with "http://", "https://", "tcp://", "unit:" or "cmd:"`)
	}
	if err != nil {
		return c, fmt.Errorf("the check %s: %w", c, err)
	}
	return c, nil
}

// prober runs checks on this host.
type prober struct {
	http   http.RoundTripper
	runner *proc.Runner
	// steady makes an active unit fail its check while it is reloading or has a job queued.
	steady bool
}

// probe runs a check once. For a unit that passes, it also returns the invocation id, which changes with each restart.
func (p prober) probe(ctx context.Context, c check) (invocation string, err error) {
	if c.kind == "cmd" {
		return "", p.runner.Run(ctx, proc.Command{Name: "the command", Script: c.target})
	}
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	switch c.kind {
	case "http":
		return "", p.get(ctx, c.target)
	case "tcp":
		return "", dial(ctx, c.target)
	}
	return p.unit(ctx, c.target)
}

func dial(ctx context.Context, address string) error {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return err
	}
	return conn.Close()
}

func (p prober) unit(ctx context.Context, name string) (invocation string, err error) {
	manager, err := services.New(ctx, "sysvinit", p.runner)
	if err != nil {
		return "", err
	}
	defer manager.Close()
	status, err := manager.Status(ctx, name)
	switch {
	case err != nil:
		return "", err
	case !status.Running && status.Changing:
		return "", errors.New("it is not active: it is starting, stopping, or queued behind another unit")
	case !status.Running:
		return "", errors.New("it is not active")
	case status.Changing && p.steady:
		return "", errors.New("it is reloading, or has a job queued")
	}
	return status.Invocation, nil
}

func (p prober) get(ctx context.Context, address string) error {
	u, err := weburl.Parse(address)
	if err != nil {
		return err
	}
	req := &http.Request{URL: u, Header: http.Header{}, Close: true}
	resp, err := (&http.Client{Transport: p.http}).Do(req.WithContext(ctx))
	if err != nil {
		return weburl.Cause(err)
	}
	defer resp.Body.Close()
	if resp.StatusCode/100 != 2 {
		return fmt.Errorf("HTTP %d %s", resp.StatusCode, http.StatusText(resp.StatusCode))
	}
	return nil
}
