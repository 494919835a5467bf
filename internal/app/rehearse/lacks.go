//go:build unix

package rehearse

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"unicode"

	"example.com/cfn-bootstrap/internal/app/rehearse/event"
	"example.com/cfn-bootstrap/internal/app/rehearse/stack"
	"example.com/cfn-bootstrap/internal/aws/s3"
	"example.com/cfn-bootstrap/internal/fakeaws"
)

// Lack is something that the boot needed and the rehearsal's host didn't have, but that a real instance may have.
type Lack struct {
	What string `json:"what"`
	// Remedy says how to supply it.
	Remedy string `json:"remedy"`
	// skipsWork is true if part of the boot's work went undone, so that even a success proves nothing.
	skipsWork bool
}

// lackFinder recognises the failures that are caused by what the host lacks, and not by a mistake in the template.
type lackFinder struct {
	stack   *stack.Stack
	offline bool
	// guessed is true if the rehearsal chose the image, because the user gave neither --image nor --root.
	guessed bool
	host    string
	// foreign is true if the host's distribution or release differs from the instance's, or may well differ.
	foreign bool
}

func (f *lackFinder) setHost(host event.Host) {
	f.host = host.Name
	if stock := f.stack.Instance.Image; stock.System != "" {
		f.foreign = stock.System != host.System || stock.Version != "" && stock.Version != host.Version
		return
	}
	manager := managerOf(f.stack)
	f.foreign = f.guessed || manager != "" && manager != host.Manager
}

func (f *lackFinder) otherImage() string {
	if f.foreign {
		return "the host is " + f.host + "; give an image of the AMI's distribution that has it, with --image"
	}
	return "add it to the image, if the AMI has it"
}

const noRemedy = "only a real instance can try that"

// inEvent returns the lacks that an event reveals.
func (f *lackFinder) inEvent(e event.Event) []Lack {
	switch {
	case e.Host != nil:
		f.setHost(*e.Host)
	case e.Unreached != "":
		return []Lack{{"the network, to reach " + e.Unreached, f.howToReach(e.Unreached), true}}
	case e.Missing != nil:
		return []Lack{missing(*e.Missing)}
	case e.Module != "":
		return []Lack{{What: "what cloud-init's " + e.Module + " needs", Remedy: noRemedy}}
	case e.Output != nil:
		return f.inLine(*e.Output)
	case e.Unread != "":
		return []Lack{{What: "the program that reads a part of type " + e.Unread, Remedy: f.otherImage()}}
	case e.Script != nil, e.Part != nil:
		return f.inFailure(cmp.Or(e.Script, e.Part))
	case e.Activity != nil && e.Activity.Service != nil:
		return f.inFailure(e.Activity.Service)
	case e.Run != nil && e.Run.Failure != nil:
		return f.inFailure(e.Run.Failure)
	}
	return nil
}

func (f *lackFinder) howToReach(host string) string {
	if name := f.madeUpIn(host); name != "" {
		return fmt.Sprintf("that name is made up; give --parameter %s=VALUE", name)
	}
	if object, inS3 := s3.Parse(&url.URL{Scheme: "https", Host: host}); inS3 && object.Bucket != "" {
		return fmt.Sprintf("give --s3 %s=DIR, or leave out --offline", object.Bucket)
	}
	if service, rest, _ := strings.Cut(host, "."); service == "cloudformation" {
		region, _, _ := strings.Cut(rest, ".")
		return fmt.Sprintf("the stack is in %s; give --region %s, if it is meant to be there", f.stack.Region, region)
	}
	return "leave out --offline"
}

// madeUpIn returns the name of a made-up value that appears in text, or "". A value that is a single word could be
// there by chance, so it counts only in quotes or after a colon, as error messages show a bad value.
func (f *lackFinder) madeUpIn(text string) string {
	for _, name := range slices.Sorted(maps.Keys(f.stack.MadeUp)) {
		value := f.stack.MadeUp[name]
		if _, isResource := f.stack.Resources[name]; isResource || !strings.ContainsFunc(value, unicode.IsLetter) {
			continue
		}
		isNamed := strings.HasSuffix(": "+text, ": "+value) || strings.Contains(text, "'"+value+"'") ||
			strings.Contains(text, `"`+value+`"`) || strings.Contains(text, ": "+value+": ")
		if isNamed || strings.Contains(value, "-") && strings.Contains(text, value) {
			return name
		}
	}
	return ""
}

func missing(m fakeaws.Missing) Lack {
	bucket, _, _ := strings.Cut(strings.TrimPrefix(m.Object, "s3://"), "/")
	switch {
	case m.Object != "":
		return Lack{What: "the object " + m.Object, Remedy: "give --s3 " + bucket + "=DIR"}
	case m.Secret != "":
		return Lack{What: "the secret " + m.Secret, Remedy: "give --secret " + m.Secret + "=VALUE"}
	}
	return Lack{What: m.Feature + ", which the stand-in for AWS doesn't have", Remedy: noRemedy}
}

func (f *lackFinder) inFailure(failure *event.Failure) []Lack {
	var lacks []Lack
	for _, line := range append(strings.Split(failure.Error, "\n"), failure.Output...) {
		lacks = append(lacks, f.inLine(line)...)
		if name := f.madeUpIn(line); name != "" && !isTrace(line) {
			remedy := "give --parameter " + name + "=VALUE"
			lacks = append(lacks, Lack{What: "the real value of " + name, Remedy: remedy})
		}
	}
	return lacks
}

// accountForLacks adjusts an outcome for what the host lacked. A failure becomes UNKNOWN, so that it isn't blamed on
// the template, and so does a success that skipped work. Any other success only gets warnings.
func (o *observation) accountForLacks(outcome Outcome) Outcome {
	lacks := o.lacks
	if len(o.runs) > 0 || len(o.signals) > 0 && outcome.Verdict.OK() { // the boot has done without the package
		isHelpers := func(l Lack) bool { return l.What == "the package "+helpersPackage }
		lacks = slices.DeleteFunc(slices.Clone(lacks), isHelpers)
	}
	if len(lacks) == 0 {
		return outcome
	}
	if outcome.Verdict.OK() && !o.hasSkippedWork() {
		for _, l := range lacks {
			outcome.Warnings = append(outcome.Warnings, "the boot did without "+l.What+"; "+l.Remedy)
		}
		return outcome
	}
	outcome.Summary = "the rehearsal's host lacked " + lacks[0].What
	if outcome.Verdict != Unknown {
		outcome.Summary += ", so what followed says nothing of the template"
	}
	outcome.Verdict, outcome.Lacking = Unknown, lacks
	return outcome
}
