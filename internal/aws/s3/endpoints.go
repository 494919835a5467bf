package s3

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"example.com/cfn-bootstrap/internal/sys/paths"
	"example.com/cfn-bootstrap/internal/text/textfile"
)

// Endpoints are the hosts that the administrator has declared to be S3's, besides AWS's own.
type Endpoints []struct{ Region, Hostname string }

// LoadEndpoints reads the endpoints-override.json of AWS's helpers, if there is one.
func LoadEndpoints() (Endpoints, error) {
	path := cmp.Or(os.Getenv("ENDPOINTS_OVERRIDE"), filepath.Join(paths.Config(), "endpoints-override.json"))
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
		return Endpoints{}, nil // /etc/cfn may be readable only by root
	}
	if err != nil {
		return nil, err
	}
	endpoints, err := parseEndpoints(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return endpoints, nil
}

func parseEndpoints(data []byte) (Endpoints, error) {
	data, err := textfile.Decode(data)
	if err != nil {
		return nil, err
	}
	var file struct {
		Services struct{ AmazonS3 struct{ Endpoints Endpoints } }
	}
	if err := json.Unmarshal(data, &file); err != nil {
		return nil, err
	}
	for i, e := range file.Services.AmazonS3.Endpoints {
		if e.Region == "" || e.Hostname == "" {
			return nil, fmt.Errorf("Services.AmazonS3.Endpoints[%d] needs a Region and a Hostname", i)
		}
	}
	return file.Services.AmazonS3.Endpoints, nil
}

// Parse is like the package's [Parse], but also recognises these endpoints.
func (endpoints Endpoints) Parse(u *url.URL) (Object, bool) {
	if o, ok := Parse(u); ok {
		return o, true
	}
	for _, e := range endpoints {
		if prefix, ok := strings.CutSuffix("."+strings.ToLower(u.Host), "."+strings.ToLower(e.Hostname)); ok {
			o := Object{Region: e.Region, FixedHost: u.Host}
			o.locate(u, strings.TrimPrefix(prefix, "."))
			return o, true
		}
	}
	return Object{}, false
}
