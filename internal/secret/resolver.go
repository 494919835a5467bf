package secret

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"example.com/cfn-bootstrap/internal/text/secretref"
)

// Result is the outcome of reading one object: its value, or an error.
type Result struct {
	Value Value
	Err   error
}

// Source reads objects from the services that store them. It returns a result for each object, or an error if the read
// fails as a whole.
type Source func(context.Context, []secretref.Object) (map[secretref.Object]Result, error)

// Resolver turns secret references into values. It reads each object only once, and adds every value to its redactor
// before returning it. It is safe for concurrent use.
type Resolver struct {
	// OnRead is called with newly read values, before they are returned to any caller. It may be nil. The resolver is
	// locked during the call.
	OnRead func([]Value)

	source   Source
	redactor *Redactor

	mu      sync.Mutex
	objects map[secretref.Object]Result
	values  map[string]Value // by reference
}

// NewResolver returns a resolver that has read nothing yet.
func NewResolver(source Source, redactor *Redactor) *Resolver {
	return &Resolver{
		source: source, redactor: redactor,
		objects: map[secretref.Object]Result{}, values: map[string]Value{},
	}
}

// Load reads and caches the values of references, with one call to the source. The error names every reference that
// could not be resolved.
func (r *Resolver) Load(ctx context.Context, references []string) error {
	if len(references) == 0 {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	var parsed []secretref.Reference
	for _, text := range slices.Compact(slices.Sorted(slices.Values(references))) {
		if _, loaded := r.values[text]; loaded {
			continue
		}
		reference, err := secretref.Parse(text)
		if err != nil {
			return fmt.Errorf("a reference to a secret is not valid: %w", err)
		}
		parsed = append(parsed, reference)
	}
	if err := r.read(ctx, parsed); err != nil {
		return fmt.Errorf("cannot read %s: %w", summarize(parsed), err)
	}
	var values []Value
	var errs []error
	for _, reference := range parsed {
		value, err := r.objects[reference.Object].member(reference.Key)
		if err != nil {
			errs = append(errs, fmt.Errorf("cannot read %s: %w", reference, err))
			continue
		}
		r.redactor.Add(value)
		r.values[reference.Text] = value
		values = append(values, value)
	}
	if len(values) > 0 && r.OnRead != nil {
		r.OnRead(values)
	}
	return errors.Join(errs...)
}

func (r *Resolver) read(ctx context.Context, references []secretref.Reference) error {
	var objects []secretref.Object
	for _, reference := range references {
		if _, known := r.objects[reference.Object]; !known && !slices.Contains(objects, reference.Object) {
			objects = append(objects, reference.Object)
		}
	}
	if len(objects) == 0 {
		return nil
	}
	results, err := r.source(ctx, objects)
	if err != nil {
		return err
	}
	for _, object := range objects {
		result, answered := results[object]
		if !answered {
			result.Err = errors.New("the service's reply has no value for it")
		}
		r.objects[object] = result
	}
	return nil
}

func summarize(references []secretref.Reference) string {
	if len(references) == 1 {
		return references[0].Text
	}
	return fmt.Sprintf("%s and %d more", references[0], len(references)-1)
}

// member returns the whole value if key is empty. Otherwise it parses the value as a JSON object and returns that key's
// member: a string as it is, and anything else as JSON.
func (r Result) member(key string) (Value, error) {
	if r.Err != nil || key == "" {
		return r.Value, r.Err
	}
	var members map[string]json.RawMessage
	// Don't wrap the error, which would quote the secret.
	if err := json.Unmarshal([]byte(r.Value.Reveal()), &members); err != nil {
		return Value{}, fmt.Errorf("the secret is not a JSON object, so it has no key %q", key)
	}
	member, found := members[key]
	if !found {
		return Value{}, fmt.Errorf("the secret has no key %q", key)
	}
	if string(member) == "null" {
		return Value{}, fmt.Errorf("the secret's key %q is null", key)
	}
	var text string
	if err := json.Unmarshal(member, &text); err != nil {
		text = string(member)
	}
	return NewValue(text), nil
}

// Values returns the value of each reference, reading any that aren't loaded.
func (r *Resolver) Values(ctx context.Context, references []string) ([]Value, error) {
	if err := r.Load(ctx, references); err != nil {
		return nil, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	values := make([]Value, len(references))
	for i, reference := range references {
		values[i] = r.values[reference]
	}
	return values, nil
}

// Expand replaces each reference in text with its value, reading any that aren't loaded. References inside a value are
// not expanded.
func (r *Resolver) Expand(ctx context.Context, text string) (Value, error) {
	if !secretref.In(text) {
		return NewValue(text), nil
	}
	if err := r.Load(ctx, secretref.Find(text)); err != nil {
		return Value{}, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	var expanded strings.Builder
	for piece, isReference := range secretref.Split(text) {
		if isReference {
			piece = r.values[piece].Reveal()
		}
		expanded.WriteString(piece)
	}
	return NewValue(expanded.String()), nil
}
