package revision

import (
	"testing"
	"time"
)

func TestWhatIsANewStackUpdate(t *testing.T) {
	early, late := time.Unix(1, 0), time.Unix(2, 0)
	for _, c := range []struct {
		earlier, now Update
		want         bool
	}{
		{Update{early, "UPDATE_COMPLETE"}, Update{early, "UPDATE_COMPLETE"}, false},
		{Update{early, "UPDATE_COMPLETE"}, Update{late, "UPDATE_COMPLETE"}, true},
		{Update{early, "CREATE_IN_PROGRESS"}, Update{late, "CREATE_COMPLETE"}, false},
		{Update{early, "CREATE_IN_PROGRESS"}, Update{late, "UPDATE_COMPLETE"}, true},
		{Update{early, "UPDATE_IN_PROGRESS"}, Update{late, "UPDATE_COMPLETE"}, false},
	} {
		if got := c.now.Follows(c.earlier); got != c.want {
			t.Errorf("%v after %v: %v", c.now, c.earlier, got)
		}
	}
}

func TestOnlyTriesThatChangeTheHostLeadToARejection(t *testing.T) {
	update := Update{time.Unix(1, 0), "UPDATE_COMPLETE"}
	r := Record{}.Begin("a", update).Succeed(Revision{ID: "a"})
	for range 10 {
		r = r.Begin("b", update).Fail()
	}
	for try := 1; try <= MaxTries; try++ {
		if r.Rejected != "" {
			t.Fatalf("it is rejected before try %d", try)
		}
		r = r.Begin("b", update).CountTry() // and it is killed
	}
	if r.Rejected != "b" || r.Applied != "a" || r.IsAt("a") {
		t.Errorf("after the last try: %+v", r)
	}
	if next := r.Begin("c", update).CountTry(); next.Rejected != "" || next.Tries != 1 || next.Failures != 0 {
		t.Errorf("the next revision starts with %+v", next)
	}
}

func TestARollbackByHandOutlastsEarlierStackUpdates(t *testing.T) {
	before := Record{Applied: "a"}
	r := before.Begin("b", Update{time.Unix(1, 0), "UPDATE_COMPLETE"}).Succeed(Revision{ID: "b"}).Undo(before)
	earlier, later := Update{time.Unix(2, 0), "UPDATE_COMPLETE"}, Update{time.Now().Add(time.Hour), "UPDATE_COMPLETE"}
	if r.Applied != "a" || r.Rejected != "b" || !r.HasTried("b", earlier) || r.HasTried("b", later) {
		t.Errorf("%+v", r)
	}
}
