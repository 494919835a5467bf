package test

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"example.com/cfn-bootstrap/internal/fakeaws"
	"example.com/cfn-bootstrap/test/internal/testhost"
)

// download sets Metadata that downloads one file.
func (w *world) download(path, url string) {
	w.SetMetadata("Web", marshal(w.t, initOf(object{"files": object{path: object{"source": url}}})))
}

func TestLargeDownloadsFromNginx(t *testing.T) {
	onHost(t, false, func(t *testing.T) {
		w := newWorld(t)
		check(t, os.WriteFile("/tmp/nginx.conf", []byte(`pid /tmp/nginx.pid; error_log /tmp/error.log; events {}
			http {
				log_format short '$uri $status $http_range'; access_log /tmp/access.log short;
				limit_conn_zone $server_port zone=all:1m;
				server {
					listen 127.0.0.1:8080;
					location /plain/ { alias /srv/www/; }
					location /two-at-once/ { alias /srv/www/; limit_conn all 2; limit_rate 32m; }
					location /no-ranges/ { alias /srv/www/; max_ranges 0; }
					location /slow/ { alias /srv/www/; limit_rate 2m; }
				}
			}`), 0o644))
		const (
			nginx = testhost.Cache + "/nginx/root/usr/sbin/nginx -e /tmp/error.log -c /tmp/nginx.conf"
			run   = "cfn-init " + stackFlags
			whole = "cmp /srv/www/f /data/f"
			// The file has no name yet, so this goes by the size of the one that cfn-init has open.
			untilUnderWay = `until find -L /proc/$!/fd -maxdepth 1 -type f -size +4M 2>/dev/null | grep -q .; do
				kill -0 $!; sleep 0.05; done`
		)
		w.sh("mkdir -p /srv/www /data /var/lib/nginx; head -c 40M /dev/urandom >/srv/www/f; " + nginx)
		from := func(location string) {
			w.download("/data/f", "http://127.0.0.1:8080/"+location+"/f")
			w.sh("rm -f /data/f; : >/tmp/access.log; : >/var/log/cfn-init.log")
		}

		from("plain")
		w.sh(run + "; " + whole + "; grep 'Downloaded .*/plain/f: 40.0 MiB in' /var/log/cfn-init.log")
		w.eventually("grep ' 206 bytes=33554432-41943039' /tmp/access.log")

		from("two-at-once")
		w.sh(run + "; " + whole + "; grep ' 503 ' /tmp/access.log")

		from("no-ranges")
		w.sh(run + "; " + whole)
		w.eventually("[ $(wc -l </tmp/access.log) = 1 ]")

		// Every connection is cut, and none can be made for a while.
		from("slow")
		w.sh(run + " & " + untilUnderWay + "\n" + nginx + " -s stop; sleep 1; " + nginx + "; wait $!; " + whole)
		w.sh("grep 'resuming after' /var/log/cfn-init.log")

		// Connections are cut again, and meanwhile the file is replaced by another of the same size.
		from("slow")
		w.sh("head -c 40M /dev/urandom >/srv/www/new; touch -d 2020-01-01 /srv/www/new")
		w.sh(run + " & " + untilUnderWay + "\n" + nginx + " -s stop; mv /srv/www/new /srv/www/f; sleep 1; " + nginx +
			"; wait $!; " + whole + "; grep 'it changed during the download' /var/log/cfn-init.log")

		from("plain")
		said, status := w.try("ulimit -f 20480; " + run)
		if status != 1 || !strings.Contains(said, "/plain/f: cannot store it in /data: file too large") {
			t.Errorf("without room for it, exit status %d: %s", status, said)
		}
		w.expect("ls -A /data", "")
	})
}

// TestLargeDownloadFromMinIO checks our signatures of range requests against an independent S3.
func TestLargeDownloadFromMinIO(t *testing.T) {
	if testhost.Unavailable() == nil && !exists(minio) {
		testhost.Skip(t, errors.New("MinIO is not installed, as micromamba is missing"))
	}
	onHost(t, false, func(t *testing.T) {
		w := newWorld(t)
		startMinIO(w)
		presigned := w.sh(fmt.Sprintf(`head -c 40M /dev/urandom >big; %s/moto/bin/python -c '
import boto3, botocore.config
s3 = boto3.client("s3", "us-east-1", endpoint_url="https://s3.us-east-1.amazonaws.com",
    verify="/etc/ssl/certs/ca-certificates.crt", aws_access_key_id=%q, aws_secret_access_key=%q,
    config=botocore.config.Config(signature_version="s3v4"))
s3.put_object(Bucket="my.bucket", Key="big", Body=open("big", "rb").read())
print(s3.generate_presigned_url("get_object", dict(Bucket="my.bucket", Key="big")))'`,
			testhost.Cache, fakeaws.AccessKey, fakeaws.SecretKey))
		metadata := initOf(object{"files": object{
			"/data/signed": object{"source": "s3://my.bucket/big"}, "/data/presigned": object{"source": presigned},
		}})
		metadata["AWS::CloudFormation::Authentication"] = object{"keys": object{
			"type": "S3", "accessKeyId": fakeaws.AccessKey, "secretKey": fakeaws.SecretKey, "buckets": "my.bucket",
		}}
		w.SetMetadata("Web", marshal(t, metadata))
		w.sh("cfn-init " + stackFlags + "; cmp big /data/signed; cmp big /data/presigned")
		w.expect(`grep -c 'Downloaded .* with [1-9][0-9]* range' /var/log/cfn-init.log`, "2")
	})
}

func TestPartsAskForTheRoleOnlyOnce(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.sh("head -c 40M /dev/urandom >big; tar -cf big.tar big")
	w.Serve("s3://far/big.tar", fakeaws.Content{Path: filepath.Join(w.dir, "big.tar")})
	w.Change(func(c *fakeaws.Config) { c.Bandwidth = 16 << 20 })
	w.SetMetadata("Web", marshal(t, initOf(object{
		"sources": object{filepath.Join(w.dir, "out"): "https://far.s3.amazonaws.com/big.tar"},
	})))
	w.sh("cfn-init " + stackFlags + "; cmp big out/big")
	requests := strings.Join(w.Requests(), "\n")
	if strings.Count(requests, "big.tar by nobody") != 1 || strings.Count(requests, "big.tar by ") < 4 {
		t.Errorf("the requests were:\n%s", requests)
	}
}

// TestAStalledDownloadIsResumed takes the stall's real 60 s.
func TestAStalledDownloadIsResumed(t *testing.T) {
	t.Parallel()
	content := []byte(rand.Text())
	var mu sync.Mutex
	var ranges []string
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		ranges = append(ranges, r.Header.Get("Range"))
		mu.Unlock()
		w.Header().Set("ETag", `"1"`)
		if r.Header.Get("Range") != "" {
			http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(content))
			return
		}
		w.Header().Set("Content-Length", fmt.Sprint(len(content)))
		_, _ = w.Write(content[:10])
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	}))
	defer server.Close()
	w := newWorld(t)
	w.download(filepath.Join(w.dir, "f"), server.URL)
	w.expect("cfn-init "+stackFlags+" 2>said; cat f", string(content))
	mu.Lock()
	defer mu.Unlock()
	if !slices.Equal(ranges, []string{"", "bytes=10-"}) {
		t.Errorf("it asked for %q", ranges)
	}
}
