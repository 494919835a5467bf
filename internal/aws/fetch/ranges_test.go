package fetch

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"example.com/cfn-bootstrap/internal/transport"
)

const (
	webURL = "https://a.test/f"
	s3URL  = "https://bucket.s3.amazonaws.com/f"
	large  = 40*testPart + 1
	// In simulated time, a large object takes this long over one connection, and three rounds of parts over 16.
	serially, inParallel = 400 * time.Second, 45 * time.Second
)

// trial is a download that must come through whole.
type trial struct {
	url       string // webURL by default
	size      int    // large by default
	intercept func(s *server) interceptor
	tamper    tamperer
	// These are upper limits; zero means no limit. resent limits the bytes that are sent more than once, and -1 allows
	// none.
	time             time.Duration
	requests, resent int
}

func runTrials(t *testing.T, trials map[string]trial) {
	for name, c := range trials {
		t.Run(name, func(t *testing.T) { synctest.Test(t, c.run) })
	}
}

func (c trial) run(t *testing.T) {
	s := &server{content: randomBytes(1, cmp.Or(c.size, large)), tamper: c.tamper}
	if c.intercept != nil {
		s.intercept = c.intercept(s)
	}
	client, began := s.client(t), time.Now()
	got := text(client.Get(t.Context(), Request{URL: cmp.Or(c.url, webURL)}))
	if got != string(s.content) {
		t.Fatalf("got %d bytes: %.200q", len(got), got)
	}
	if took := time.Since(began); c.time > 0 && took > c.time {
		t.Errorf("it took %v", took)
	}
	if c.requests > 0 && len(s.ranges) > c.requests {
		t.Errorf("it took %d requests: %q", len(s.ranges), s.ranges)
	}
	if resent := s.sent - len(s.content); c.resent != 0 && resent > max(c.resent, 0) {
		t.Errorf("%d bytes were sent again", resent)
	}
	s.expectTidy(t, client)
}

// expectTidy checks the limit on connections, and that none is still held.
func (s *server) expectTidy(t interface{ Errorf(string, ...any) }, c *Client) {
	if s.mostOpen > transport.MaxParallel || s.open != 0 || len(c.connections()) != 0 {
		t.Errorf("%d replies were open at once; %d still are, with %d tokens", s.mostOpen, s.open, len(c.connections()))
	}
}

func always(i interceptor) func(*server) interceptor { return func(*server) interceptor { return i } }

func ignoreRanges(_ int, r *http.Request, _ http.ResponseWriter) bool {
	r.Header.Del("Range")
	return false
}

func setHeaders(pairs ...string) tamperer {
	return func(_ int, resp *http.Response) {
		for pair := range slices.Chunk(pairs, 2) {
			resp.Header.Set(pair[0], pair[1])
		}
	}
}

// byDate takes away the ETag, and makes the object as old as given.
func byDate(age time.Duration) tamperer {
	now := time.Unix(1_700_000_000, 0).UTC()
	return setHeaders("ETag", "", "Date", now.Format(http.TimeFormat),
		"Last-Modified", now.Add(-age).Format(http.TimeFormat))
}

func cutFirst(n int, resp *http.Response) {
	if n == 0 {
		cutAfter(resp, 500)
	}
}

func ignoreIfRange(_ int, r *http.Request, _ http.ResponseWriter) bool {
	r.Header.Del("If-Range")
	return false
}

func TestOnlyWhatIsLargeAndOfAKnownVersionComesInParts(t *testing.T) {
	pin := fmt.Sprintf("#sha256=%x", sha256.Sum256(randomBytes(1, large)))
	runTrials(t, map[string]trial{
		"large":         {time: inParallel, requests: 41, resent: -1},
		"from S3":       {url: s3URL + "?versionId=1" + pin, time: inParallel, resent: -1},
		"signed":        {url: webURL + "?signature=x" + pin, time: inParallel, resent: -1},
		"dated":         {tamper: byDate(time.Second), intercept: always(ignoreIfRange), time: inParallel},
		"small":         {size: 2*testPart - 1, requests: 1},
		"just modified": {tamper: byDate(0), requests: 1},
		"weak ETag":     {tamper: setHeaders("ETag", `W/"1"`), requests: 1},
		"no validator":  {tamper: setHeaders("ETag", ""), requests: 1},
		"no offer":      {tamper: setHeaders("Accept-Ranges", ""), requests: 1},
		"no length":     {tamper: func(_ int, resp *http.Response) { resp.ContentLength = -1 }, requests: 1},
	})
}

func TestTheFirstReplyCarriesOnIfTheServerTakesNoMore(t *testing.T) {
	refuseRanges := func(status int) func(*server) interceptor {
		return always(func(n int, _ *http.Request, w http.ResponseWriter) bool { return n > 0 && refuse(w, status) })
	}
	onRanges := func(tamper tamperer) tamperer {
		return func(n int, resp *http.Response) {
			if resp.StatusCode == http.StatusPartialContent {
				tamper(n, resp)
			}
		}
	}
	const once = serially + time.Second
	queue := func(workers int) func(*server) interceptor {
		return func(s *server) interceptor {
			s.workers = make(chan struct{}, workers)
			return nil
		}
	}
	runTrials(t, map[string]trial{
		"one worker":     {intercept: queue(1), time: once, resent: -1},
		"four workers":   {intercept: queue(4), time: serially / 2, resent: -1},
		"ignores ranges": {intercept: always(ignoreRanges), time: once, requests: 18, resent: -1},
		"single use":     {intercept: refuseRanges(http.StatusForbidden), time: once, requests: 18},
		"one at a time":  {intercept: refuseRanges(http.StatusServiceUnavailable), time: once},
		"wrong range":    {tamper: onRanges(setHeaders("Content-Range", "bytes 0-999/40001")), time: once},
		"no version":     {tamper: onRanges(setHeaders("ETag", "")), time: once},
		"four at a time": {time: serially / 3, resent: -1, intercept: func(s *server) interceptor {
			return func(_ int, _ *http.Request, w http.ResponseWriter) bool {
				return s.open >= 4 && refuse(w, http.StatusTooManyRequests)
			}
		}},
		"busy at first": {
			time: serially / 4,
			intercept: always(func(n int, _ *http.Request, w http.ResponseWriter) bool {
				return n > 0 && n < 17 && refuse(w, http.StatusServiceUnavailable)
			}),
		},
	})
}

func TestASignatureMayExpireMidway(t *testing.T) {
	expiring := func(*server) interceptor {
		signed := time.Now()
		return func(_ int, r *http.Request, w http.ResponseWriter) bool {
			if r.URL.Path == "/link" {
				signed = time.Now()
				http.Redirect(w, r, "https://b.test/f?signature=x", http.StatusFound)
				return true
			}
			return time.Since(signed) > 5*time.Second && refuse(w, http.StatusForbidden)
		}
	}
	runTrials(t, map[string]trial{
		"in the template":  {url: s3URL + "?X-Amz-Signature=x", intercept: expiring, time: serially, resent: -1},
		"after a redirect": {url: "https://a.test/link", intercept: expiring, time: inParallel, resent: -1},
		"with a gap": {
			url: webURL + "?signature=x", time: serially + time.Second,
			intercept: always(func(n int, r *http.Request, w http.ResponseWriter) bool {
				return n > 0 && r.Header.Get("Range") != "bytes=35000-35999" && refuse(w, http.StatusForbidden)
			}),
		},
	})
}

func TestACutDownloadGoesOnWhereItStopped(t *testing.T) {
	cutEach := func(_ int, resp *http.Response) { cutAfter(resp, 150) }
	runTrials(t, map[string]trial{
		"small": {size: 1900, tamper: cutEach, requests: 13, resent: -1},
		"large": {url: s3URL, tamper: cutEach, time: inParallel, resent: -1},
		"no offer": {size: 1900, resent: -1, tamper: func(n int, resp *http.Response) {
			resp.Header.Del("Accept-Ranges")
			cutEach(n, resp)
		}},
		"no length": {resent: -1, tamper: func(n int, resp *http.Response) {
			if resp.ContentLength = -1; n == 0 {
				cutAfter(resp, 2500)
			}
		}},
		"no size in a range": {resent: -1, tamper: func(n int, resp *http.Response) {
			served, _, _ := strings.Cut(resp.Header.Get("Content-Range"), "/")
			resp.Header.Set("Content-Range", served+"/*")
			cutEach(n, resp)
		}},
		"short ranges": {resent: -1, intercept: always(func(_ int, r *http.Request, _ http.ResponseWriter) bool {
			var first int
			if _, err := fmt.Sscanf(r.Header.Get("Range"), "bytes=%d-", &first); err == nil {
				r.Header.Set("Range", fmt.Sprintf("bytes=%d-%d", first, first/300*300+299))
			}
			return false
		})},
		"four failures after each cut": {
			size: 1900, tamper: cutEach, resent: -1,
			intercept: always(func(n int, _ *http.Request, w http.ResponseWriter) bool {
				return n%5 != 0 && refuse(w, http.StatusBadGateway)
			}),
		},
	})
}

func TestACutDownloadStartsAgainIfItMust(t *testing.T) {
	refuseRanges := func(status int) func(*server) interceptor {
		return always(func(_ int, r *http.Request, w http.ResponseWriter) bool {
			return r.Header.Get("Range") != "" && refuse(w, status)
		})
	}
	runTrials(t, map[string]trial{
		"ranges are ignored":         {size: 900, tamper: cutFirst, intercept: always(ignoreRanges), requests: 3},
		"ranges are forbidden":       {size: 900, tamper: cutFirst, intercept: refuseRanges(403), requests: 3},
		"ranges are not implemented": {size: 900, tamper: cutFirst, intercept: refuseRanges(501), requests: 3},
		"a range poses as the whole": {size: 900, requests: 3, tamper: func(n int, resp *http.Response) {
			resp.StatusCode = http.StatusOK
			resp.Header.Del("Content-Range")
			cutFirst(n, resp)
		}},
	})
}

func TestVersionsAreNeverMixed(t *testing.T) {
	replaceAt := func(at, size int, next interceptor) func(*server) interceptor {
		return func(s *server) interceptor {
			return func(n int, r *http.Request, w http.ResponseWriter) bool {
				if n == at {
					s.content = randomBytes(2, size)
				}
				return next != nil && next(n, r, w)
			}
		}
	}
	runTrials(t, map[string]trial{
		"at once":            {intercept: replaceAt(1, large, nil), time: inParallel},
		"midway":             {intercept: replaceAt(20, large, nil), time: 2 * inParallel},
		"If-Range ignored":   {intercept: replaceAt(20, large, ignoreIfRange), time: 2 * inParallel},
		"shrunk":             {intercept: replaceAt(20, 10, ignoreIfRange)},
		"on resuming":        {size: 900, tamper: cutFirst, intercept: replaceAt(1, 900, nil), requests: 3},
		"on resuming, blind": {size: 900, tamper: cutFirst, intercept: replaceAt(1, 900, ignoreIfRange), requests: 3},
		"only the size says": {
			tamper: byDate(time.Hour), intercept: replaceAt(20, large+1, ignoreIfRange), time: 2 * inParallel,
		},
		"an ETag for each server": {
			tamper: func(n int, resp *http.Response) { resp.Header.Set("ETag", fmt.Sprintf(`"%d"`, n)) },
			time:   serially + 5*time.Second,
		},
		"a damaged part": {url: s3URL, tamper: func(n int, resp *http.Response) {
			if n == 20 {
				resp.Body = io.NopCloser(bytes.NewReader(make([]byte, resp.ContentLength)))
			}
		}},
	})
}

func TestADownloadThatGetsNowhereEnds(t *testing.T) {
	for name, c := range map[string]struct {
		server *server
		url    string
		want   string
	}{
		"always cut, without ranges": {
			&server{intercept: ignoreRanges, tamper: func(n int, resp *http.Response) { cutAfter(resp, 100+n) }},
			webURL, "gave up after 5 tries: the download was cut short after",
		},
		"cut, and always damaged": {
			&server{intercept: ignoreIfRange, tamper: func(n int, resp *http.Response) {
				resp.Header.Set("ETag", `"00112233445566778899aabbccddeeff"`)
				cutAfter(resp, large-n%2)
			}},
			s3URL, "gave up after 5 tries",
		},
		"expired": {
			&server{tamper: cutFirst, intercept: func(n int, _ *http.Request, w http.ResponseWriter) bool {
				return n > 0 && refuse(w, http.StatusForbidden)
			}},
			webURL + "?signature=x", "if the URL is signed, it may have expired",
		},
		"wrong pin": {&server{}, webURL + "#sha256=" + strings.Repeat("0", 64), "wrong content: its sha256 is"},
	} {
		synctest.Test(t, func(t *testing.T) {
			c.server.content = randomBytes(1, large)
			client := c.server.client(t)
			if got := text(client.Get(t.Context(), Request{URL: c.url})); !strings.Contains(got, c.want) {
				t.Errorf("%s: got %.200q", name, got)
			}
			c.server.expectTidy(t, client)
		})
	}
}

func TestADeadlineEndsEveryPart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &server{content: randomBytes(1, large)}
		client, began, late := s.client(t), time.Now(), errors.New("too late")
		ctx, cancel := context.WithTimeoutCause(t.Context(), 15*time.Second, late)
		defer cancel()
		_, err := client.Get(ctx, Request{URL: webURL})
		if !errors.Is(err, late) || time.Since(began) > 16*time.Second {
			t.Errorf("after %v: %v", time.Since(began), err)
		}
		s.expectTidy(t, client)
	})
}

// S3's ETag and the ranges refer to the encoded bytes, but #sha256= refers to the decoded content.
func TestAStoredEncodingIsUndoneAfterTheParts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		content := randomBytes(1, large)
		var stored bytes.Buffer
		w := gzip.NewWriter(&stored)
		_, _ = w.Write(content)
		_ = w.Close()
		s := &server{content: stored.Bytes(), tamper: setHeaders("Content-Encoding", "gzip")}
		url := fmt.Sprintf("%s#sha256=%x", s3URL, sha256.Sum256(content))
		if got := text(s.client(t).Get(t.Context(), Request{URL: url})); got != string(content) || len(s.ranges) < 40 {
			t.Errorf("in %d requests, got %.200q", len(s.ranges), got)
		}
	})
}

func TestPartsKeepCredentialsFromAnotherHost(t *testing.T) {
	runTrials(t, map[string]trial{"": {
		url: "https://user:password@a.test/f", time: inParallel, requests: 42,
		intercept: always(func(_ int, r *http.Request, w http.ResponseWriter) bool {
			if _, _, hasPassword := r.BasicAuth(); hasPassword != (r.URL.Host == "a.test") {
				t.Errorf("%s got a password: %v", r.URL.Host, hasPassword)
			}
			if r.URL.Host == "a.test" {
				http.Redirect(w, r, "https://b.test/f", http.StatusFound)
			}
			return r.URL.Host == "a.test"
		}),
	}})
}

func TestDownloadsShareTheConnections(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &server{content: randomBytes(1, large)}
		client, began := s.client(t), time.Now()
		p := client.Start(t.Context(), slices.Repeat([]Request{{URL: webURL}, {URL: webURL + "?signed"}}, 10))
		defer p.Close()
		for p.Len() > 0 {
			if got := text(p.Next(t.Context(), nil)); got != string(s.content) {
				t.Fatalf("got %.200q", got)
			}
		}
		if took, least := time.Since(began), 20*serially/transport.MaxParallel; took > least*11/10 {
			t.Errorf("it took %v", took)
		}
		s.expectTidy(t, client)
	})
}

func TestAnEarlyTryIsResumedAtItsTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		down := false
		s := &server{content: randomBytes(1, large)}
		s.intercept = func(n int, _ *http.Request, w http.ResponseWriter) bool {
			down = down || n == 20
			return down && refuse(w, http.StatusBadGateway)
		}
		p := s.client(t).Start(t.Context(), []Request{{URL: s3URL}})
		defer p.Close()
		got := text(p.Next(t.Context(), func() error {
			down = false
			return nil
		}))
		if got != string(s.content) || s.sent != large {
			t.Errorf("after %d bytes, got %.200q", s.sent, got)
		}
	})
}

// Whatever goes wrong, the result is one whole version, or an error that the faults account for.
func TestAnyFaults(t *testing.T) {
	client := clientOf(t, nil)
	rapid.Check(t, func(t *rapid.T) {
		size := rapid.IntRange(0, large).Draw(t, "size")
		url := rapid.SampledFrom([]string{webURL, webURL + "?signed", s3URL}).Draw(t, "url")
		kinds := rapid.SampledFrom([]string{
			"cut", "500", "503", "replace", "no range", "no If-Range", "no length", "200",
		})
		faults := rapid.MapOf(rapid.IntRange(0, 60), kinds).Draw(t, "faults")
		rapid.SyncTest(t, func(t *rapid.T) {
			s := &server{content: randomBytes(0, size)}
			versions := []string{string(s.content)}
			s.intercept = func(n int, r *http.Request, w http.ResponseWriter) bool {
				switch faults[n] {
				case "500":
					return refuse(w, http.StatusInternalServerError)
				case "503":
					return refuse(w, http.StatusServiceUnavailable)
				case "replace":
					s.content = randomBytes(byte(n+1), size)
					versions = append(versions, string(s.content))
				case "no range":
					return ignoreRanges(n, r, w)
				case "no If-Range":
					return ignoreIfRange(n, r, w)
				}
				return false
			}
			s.tamper = func(n int, resp *http.Response) {
				switch faults[n] {
				case "cut":
					cutAfter(resp, n*n)
				case "no length":
					resp.ContentLength = -1
				case "200":
					resp.StatusCode = http.StatusOK
				}
			}
			c := &Client{Direct: s, Scratch: client.Scratch, Log: client.Log, Progress: client.Progress}
			c.partSizeForTest = testPart
			got := text(c.Get(t.Context(), Request{URL: url}))
			if !slices.Contains(versions, got) && (len(faults) < 5 || !strings.Contains(got, "gave up after 5 tries")) {
				t.Errorf("got %d bytes: %.200q", len(got), got)
			}
			s.expectTidy(t, c)
		})
	})
}
