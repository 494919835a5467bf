package fakeaws

import (
	"cmp"
	"fmt"
	"html"
	"maps"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// s3Host captures the bucket and the region, either of which may be missing.
var s3Host = regexp.MustCompile(`^(?:(.*?)\.)??(?:bucket\.vpce-[^.]+\.)?s3(?:-fips)?(?:\.dualstack)?` +
	`(?:[.-](\w\w-\w+-\d))?(?:\.vpce)?\.(?:amazonaws\.com(?:\.cn)?|override\.test)$`)

func refuseS3(w http.ResponseWriter, status int, code string) {
	w.WriteHeader(status)
	fmt.Fprintf(w, "<Error><Code>%s</Code></Error>", code)
}

// bucket is a bucket's settings. forbidden is true if its policy denies all access.
type bucket struct {
	region                    string
	exists, public, forbidden bool
}

func (c Config) bucket(name string) bucket {
	if c.Buckets != nil {
		public, exists := c.Buckets[name]
		return bucket{region: c.Region, exists: exists, public: public}
	}
	region := cmp.Or(map[string]string{"far": "eu-west-1", "china": "cn-north-1"}[name], "us-east-1")
	return bucket{region: region, exists: true, public: name == "public", forbidden: name == "forbidden"}
}

func (s *Server) serveS3(w http.ResponseWriter, r *http.Request, body []byte, config Config) {
	r.URL.Path, _ = url.QueryUnescape(r.URL.EscapedPath()) // S3 reads + as a space; net/http has checked the escapes
	parts := s3Host.FindStringSubmatch(r.Host)
	name, hostRegion := parts[1], parts[2]
	key := strings.TrimPrefix(r.URL.Path, "/")
	if name == "" {
		name, key, _ = strings.Cut(key, "/")
		hostRegion = cmp.Or(hostRegion, "us-east-1")
	}
	b := config.bucket(name)
	region := b.region
	location := "s3://" + name + "/" + key
	authorization := r.Header.Get("Authorization")
	who := signer(r, body, "s3", region)
	s.record(&s.requests, "%s %s by %s tls=%v", r.Method, location, cmp.Or(who, "nobody"), r.TLS != nil)
	s.noteCall(who, s3Action(r.Method, key), location)
	if !b.exists || strings.HasPrefix(region, "cn-") != strings.HasSuffix(r.Host, ".cn") {
		s.noteMissing(Missing{Object: location})
		refuseS3(w, http.StatusNotFound, "NoSuchBucket") // partitions don't know of each other
		return
	}
	if _, replied := s.playFault(w, r, "s3"); replied {
		return
	}
	w.Header().Set("X-Amz-Bucket-Region", region)
	switch {
	case hostRegion != "" && hostRegion != region:
		refuseS3(w, http.StatusMovedPermanently, "PermanentRedirect")
	case authorization != "" && !strings.Contains(authorization, "/"+region+"/"):
		refuseS3(w, http.StatusBadRequest, "AuthorizationHeaderMalformed")
	case authorization != "" && (who == "" || r.Header.Get("X-Amz-Content-Sha256") != payloadHash(r, body)):
		refuseS3(w, http.StatusForbidden, "SignatureDoesNotMatch")
	case who == "" && !b.public, b.forbidden, config.NoListing && r.Method == http.MethodGet && !s.has(location):
		refuseS3(w, http.StatusForbidden, "AccessDenied")
	case key == "" && r.URL.Query().Get("list-type") == "2":
		s.listObjects(w, location, r.URL.Query())
	case r.Method != http.MethodPut:
		if who == "" && config.OnPublicRead != nil {
			config.OnPublicRead(name)
		}
		s.send(w, r, location)
	case r.ContentLength < 0 && r.Header.Get("X-Amz-Decoded-Content-Length") == "":
		refuseS3(w, http.StatusNotImplemented, "NotImplemented")
	default:
		if _, replied := s.playFault(w, r, path.Base(key)); !replied {
			s.putObject(w, r, location, body)
		}
	}
}

// s3Action returns the IAM action for a request about an object, or about the bucket if key is "".
func s3Action(method, key string) string {
	switch {
	case key == "":
		return "s3:ListBucket"
	case method == http.MethodPut:
		return "s3:PutObject"
	case method == http.MethodDelete:
		return "s3:DeleteObject"
	}
	return "s3:GetObject"
}

// putObject stores an object, honouring If-Match and If-None-Match as S3 does.
func (s *Server) putObject(w http.ResponseWriter, r *http.Request, location string, body []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	old, exists := s.content[location]
	switch wanted := r.Header.Get("If-Match"); {
	case wanted != "" && !exists:
		refuseS3(w, http.StatusNotFound, "NoSuchKey")
	case wanted != "" && wanted != etagOf(old.Body), exists && r.Header.Get("If-None-Match") == "*":
		refuseS3(w, http.StatusPreconditionFailed, "PreconditionFailed")
	default:
		s.content[location] = Content{Body: body}
	}
}

// listObjects serves ListObjectsV2. Its pages are short, so that clients must use the continuation token.
func (s *Server) listObjects(w http.ResponseWriter, bucket string, query url.Values) {
	const pageSize = 4
	locations := slices.Sorted(maps.Keys(s.Stored(bucket + query.Get("prefix"))))
	start, _ := strconv.Atoi(strings.TrimPrefix(query.Get("continuation-token"), "+/= "))
	end := min(start+pageSize, len(locations))
	fmt.Fprint(w, "<ListBucketResult>")
	for _, location := range locations[start:end] {
		key := html.EscapeString(strings.TrimPrefix(location, bucket))
		fmt.Fprintf(w, "<Contents><Key>%s</Key><Size>%d</Size><LastModified>%s</LastModified></Contents>",
			key, s.size(location), lastModified().Format(time.RFC3339))
	}
	if end < len(locations) {
		fmt.Fprintf(w, "<IsTruncated>true</IsTruncated><NextContinuationToken>+/= %d</NextContinuationToken>", end)
	}
	fmt.Fprint(w, "</ListBucketResult>")
}
