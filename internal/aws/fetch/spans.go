package fetch

import (
	"cmp"
	"slices"
)

// span is the bytes from start up to, but not including, end.
type span struct{ start, end int64 }

// spans is a sorted list of spans. None is empty, and none overlaps another.
type spans []span

func (list spans) length() (sum int64) {
	for _, s := range list {
		sum += s.end - s.start
	}
	return sum
}

// add adds a span, unless it is empty.
func (list *spans) add(s span) {
	if s.start < s.end {
		i, _ := slices.BinarySearchFunc(*list, s, func(a, b span) int { return cmp.Compare(a.start, b.start) })
		*list = slices.Insert(*list, i, s)
	}
}

// takeFirst removes the first part, and returns it. The list must not be empty.
func (list *spans) takeFirst(partSize int64) span {
	s := (*list)[0]
	*list = (*list)[1:]
	cut := min(s.end, s.start-s.start%partSize+partSize)
	list.add(span{cut, s.end})
	return span{s.start, cut}
}

// takeLast removes the last part, and returns it. The list must not be empty.
func (list *spans) takeLast(partSize int64) span {
	s := (*list)[len(*list)-1]
	*list = (*list)[:len(*list)-1]
	cut := max(s.start, (s.end-1)/partSize*partSize)
	list.add(span{s.start, cut})
	return span{cut, s.end}
}
