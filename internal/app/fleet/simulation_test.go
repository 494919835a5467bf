package fleet

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"example.com/cfn-bootstrap/internal/retry"
	"example.com/cfn-bootstrap/internal/state/revision"
)

const (
	fleetSize  = 500
	updateTime = 30 * time.Second
	// pollInterval is how often a host's cfn-hup looks at the stack.
	pollInterval = time.Minute
)

// simulation imitates each host's cfn-hup and cfn-init, using the real code for turns. It keeps its own count of the
// hosts that are updating, and fails the test if the count exceeds the limit.
type simulation struct {
	t      *testing.T
	bucket *bucket
	// bad is true if the update fails. killRate is the share of updates, and of waits, in which the run is killed.
	bad      bool
	killRate float64

	mu                                 sync.Mutex
	updating, succeeded, reached, peak int
	kills, halts                       int
	asks                               atomic.Int64
}

// run returns when every host has succeeded or met a halt, or with reopen when every host has succeeded.
func (s *simulation) run(reopen bool) time.Duration {
	began := time.Now()
	var hosts sync.WaitGroup
	for i := range fleetSize {
		hosts.Go(func() {
			if i > 0 { // the clock starts when the first host sees the update
				time.Sleep(rand.N(pollInterval))
			}
			for !s.runOnce(fmt.Sprintf("i-%017x", i), reopen) {
				time.Sleep(pollInterval/2 + rand.N(2*pollInterval))
			}
		})
	}
	ctx, stop := context.WithCancel(s.t.Context())
	var operator sync.WaitGroup
	if reopen {
		operator.Go(func() { s.reopenHalts(ctx) })
	}
	hosts.Wait()
	took := time.Since(began)
	stop()
	operator.Wait()
	s.bucket.late.Wait()
	s.t.Logf("%v; at most %d at once; %d GETs and %d PUTs to S3, and %d calls to CloudFormation; %d kills, %d halts",
		took.Round(time.Second), s.peak, s.bucket.gets, s.bucket.puts, s.asks.Load(), s.kills, s.halts)
	return took
}

func (s *simulation) reopenHalts(ctx context.Context) {
	folder := s.bucket.folder()
	for retry.Sleep(ctx, time.Minute) == nil {
		if halt, _ := folder.HaltOf(ctx, "update"); halt != nil {
			s.locked(func() { s.halts++ })
			_, _ = folder.change(ctx, "update", (*Rollout).reopen) // a failure is retried in a minute
		}
	}
}

func (s *simulation) locked(do func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	do()
}

// process is one run's transport to S3. After killedAt every request fails, as if the run had been killed.
type process struct {
	*bucket
	killedAt time.Time
}

func (p process) isDead() bool { return !p.killedAt.IsZero() && time.Now().After(p.killedAt) }

func (p process) RoundTrip(req *http.Request) (*http.Response, error) {
	if p.isDead() {
		return nil, errors.New("killed")
	}
	return p.bucket.RoundTrip(req)
}

// runOnce is one cfn-init. It reports whether the host is done.
func (s *simulation) runOnce(instance string, outlastsHalts bool) (done bool) {
	p := process{bucket: s.bucket}
	if rand.Float64() < s.killRate {
		p.killedAt = time.Now().Add(rand.N(10 * time.Minute))
	}
	folder := folderOver(p)
	s.asks.Add(1)
	request := requestOf(instance)
	request.CheckStack = func(context.Context) error {
		s.asks.Add(1)
		return nil
	}
	turn, err := folder.AwaitTurn(s.t.Context(), request)
	if _, halted := errors.AsType[HaltedError](err); halted && !outlastsHalts {
		return folder.Report(s.t.Context(), revision.Outcome{Instance: instance, Status: revision.Held}) == nil
	}
	if err != nil {
		return false
	}
	if p.isDead() || !s.update() {
		turn.Suspend()
		return false
	}
	outcome := revision.Outcome{Instance: instance, Status: revision.Succeeded}
	if s.bad {
		outcome.Status = revision.Failed
		_ = turn.Fail(s.t.Context(), "command verify") // if this fails, the host counts as silent
	} else {
		_ = turn.Succeed(s.t.Context())
	}
	_ = folder.Report(s.t.Context(), outcome)
	return true
}

// update simulates one host's update, and reports whether the run finished it without being killed.
func (s *simulation) update() (lived bool) {
	s.locked(func() {
		s.updating++
		s.reached++
		s.peak = max(s.peak, s.updating)
		if s.updating > 1 && s.updating*4 > s.succeeded {
			s.t.Errorf("%d hosts are updating, after %d have succeeded", s.updating, s.succeeded)
		}
	})
	lived = rand.Float64() >= s.killRate
	if lived {
		time.Sleep(updateTime)
	} else {
		time.Sleep(rand.N(updateTime))
	}
	s.locked(func() {
		s.updating--
		switch {
		case !lived:
			s.kills++
		case !s.bad:
			s.succeeded++
		}
	})
	return lived
}

func simulate(t *testing.T, test func(*simulation)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) { test(&simulation{t: t, bucket: newBucket()}) })
}

func TestGoodUpdateReachesAll(t *testing.T) {
	simulate(t, func(s *simulation) {
		took := s.run(false)
		if s.succeeded != fleetSize || s.reached != fleetSize || took > 18*time.Minute {
			s.t.Errorf("%d updates, of which %d succeeded, took %v", s.reached, s.succeeded, took)
		}
	})
}

func TestBadUpdateReachesOne(t *testing.T) {
	for name, faultRate := range map[string]float64{"sound": 0, "faulty": 0.1} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(s *simulation) {
				s.bad, s.bucket.faultRate = true, faultRate
				if s.run(false); s.reached != 1 {
					s.t.Errorf("it reached %d hosts", s.reached)
				}
			})
		})
	}
}

func TestLimitHoldsUnderFaults(t *testing.T) {
	simulate(t, func(s *simulation) {
		s.bucket.faultRate, s.killRate = 0.1, 0.03
		if s.run(true); s.succeeded != fleetSize {
			s.t.Errorf("%d hosts succeeded", s.succeeded)
		}
	})
}
