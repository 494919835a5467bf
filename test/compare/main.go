// Command compare applies generated Metadata with two sets of helpers, each on a throwaway host, and compares the
// hosts. It needs root, and test/provision.
//
//	compare [flags] run OURS PEER   each is a directory of helpers; the hosts' IMDS is at 127.0.0.1:8169
//
// For hosts of another kind, the same comes in parts:
//
//	compare [flags] generate >cases
//	compare [flags] apply <cases >results   on each host
//	compare judge CASES OURS PEER           the last two are results
package main

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"maps"
	"os"
	"slices"
	"strings"
)

func main() {
	log.SetFlags(0)
	seed := flag.Uint64("seed", 1, "the first case's seed")
	inits := flag.Uint64("cases", 2000, "how many cases of Metadata")
	hups := flag.Uint64("sequences", 200, "how many sequences of updates for cfn-hup")
	names := flag.String("packages", "beta bulk1", "packages that the hosts' apt and yum have")
	flag.Parse()
	packages := strings.Fields(*names)
	var cases []Case
	for n := *seed; n < *seed+*inits+*hups; n++ {
		if g := newGenerator(n, false, packages); n < *seed+*inits {
			cases = append(cases, g.initCase(n))
		} else {
			cases = append(cases, g.hupCase(n))
		}
	}
	var err error
	switch args := flag.Args(); {
	case slices.Equal(args, []string{"generate"}):
		for _, c := range cases {
			fmt.Println(c)
		}
	case slices.Equal(args, []string{"apply"}):
		err = serve(packages)
	case len(args) == 3 && args[0] == "run":
		err = runBoth(cases, args[1], args[2])
	case len(args) == 4 && args[0] == "judge":
		err = judgeFiles(args[1], args[2], args[3])
	default:
		err = errors.New("usage: compare [flags] run OURS PEER | generate | apply | judge CASES OURS PEER")
	}
	if err != nil {
		log.Fatal(err)
	}
}

// serve answers each case on standard input with its result.
func serve(packages []string) error {
	h, err := newHost(packages)
	if err != nil {
		return err
	}
	return decodeEach(os.Stdin, func(c Case) error { return json.NewEncoder(os.Stdout).Encode(h.apply(c)) })
}

func decodeEach[T any](r io.Reader, use func(T) error) error {
	for decoder := json.NewDecoder(r); decoder.More(); {
		var value T
		if err := decoder.Decode(&value); err != nil {
			return err
		}
		if err := use(value); err != nil {
			return err
		}
	}
	return nil
}

func load[T any](path string) (all []T, err error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	err = decodeEach(f, func(value T) error {
		all = append(all, value)
		return nil
	})
	return all, err
}

func judgeFiles(casesPath, oursPath, peerPath string) error {
	cases, casesErr := load[Case](casesPath)
	ours, oursErr := load[Result](oursPath)
	theirs, peerErr := load[Result](peerPath)
	if err := errors.Join(casesErr, oursErr, peerErr); err != nil {
		return err
	}
	counts := tally{}
	for i, c := range cases {
		if i >= min(len(ours), len(theirs)) || ours[i].Seed != c.Seed || theirs[i].Seed != c.Seed {
			return fmt.Errorf("a result for the seed %d is missing", c.Seed)
		}
		counts.add(c, judge(c, ours[i], theirs[i]))
	}
	return counts.report()
}

// tally counts the verdicts of each kind.
type tally map[string]int

func (t tally) add(c Case, v verdict) {
	t[v.kind]++
	if v.kind == unexplained {
		fmt.Printf("--- %s\n%s\n\n", c, v.detail)
	}
}

func (t tally) report() error {
	for _, kind := range slices.Sorted(maps.Keys(t)) {
		fmt.Printf("%5d  %s\n", t[kind], kind)
	}
	if t[unexplained] > 0 {
		return errors.New("each unexplained difference is a bug, or belongs in differences.md and in judge.go")
	}
	return nil
}
