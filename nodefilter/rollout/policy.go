package rollout

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/muster/muster"
	"github.com/muster/muster/constraint"
	"github.com/muster/muster/internal/show"
	"github.com/muster/muster/spec"
)

// A policy is a spec.Policy with its text compiled.
type policy struct {
	*spec.Policy
	canary  *constraint.Program // nil without canaries
	keep    []*constraint.Program
	domains []constraint.Target
	depth   map[string]int // a service is deeper than all that it waits for
}

func compilePolicy(p *spec.Policy) (policy, error) {
	if p == nil {
		p = &spec.Policy{}
	}
	if err := p.Validate(); err != nil {
		return policy{}, err
	}
	var errs []error
	note := func(err error, path string) {
		if err != nil {
			errs = append(errs, &muster.FieldError{Path: path, Reason: err.Error(), Err: err})
		}
	}
	compile := func(text, path string) *constraint.Program {
		expr, err := constraint.Parse(text)
		if err != nil {
			note(err, path)
			return nil
		}
		program, err := constraint.Compile(expr)
		note(err, path)
		return program
	}

	c := policy{Policy: p, depth: map[string]int{}}
	if p.Canary != "" {
		c.canary = compile(p.Canary, "canary")
	}
	for i, k := range p.Keep {
		c.keep = append(c.keep, compile(k.Where, fmt.Sprintf("keep[%d].where", i)))
	}
	for i, d := range p.Domains {
		target, err := constraint.ParseTarget(d.Target)
		note(err, fmt.Sprintf("domains[%d].target", i))
		c.domains = append(c.domains, target)
	}
	for name := range p.Services {
		c.measure(name)
	}
	return c, errors.Join(errs...)
}

// measure fills in the depth of a service. Validate has ruled out cycles.
func (p policy) measure(name string) int {
	depth, done := p.depth[name]
	if !done {
		for _, before := range slices.Concat(p.Services[name].Needs, p.Services[name].After) {
			depth = max(depth, p.measure(before)+1)
		}
		p.depth[name] = depth
	}
	return depth
}

// maxUnavailable is the overall budget of a cluster of that many nodes.
func (p policy) maxUnavailable(nodes int) int {
	if p.MaxUnavailablePercent == nil {
		return *cmp.Or(p.MaxUnavailable, new(1))
	}
	percent := *p.MaxUnavailablePercent
	share := max(nodes*percent/100, min(percent, 1))
	return min(share, *cmp.Or(p.MaxUnavailable, &share))
}

// misspelt warns of each service that the policy names, no node lists, and that is
// close to one that some do. It would be taken for absent, and hold nothing back.
func (p policy) misspelt(services map[string]*service) (warnings []string) {
	var listed, absent []string
	for name, s := range services {
		if s.wanted > 0 {
			listed = append(listed, name)
		}
	}
	for name := range p.depth {
		if s := services[name]; s == nil || s.wanted == 0 {
			absent = append(absent, name)
		}
	}
	slices.Sort(absent)
	for _, name := range absent[:min(len(absent), maxSpellChecked)] {
		if near, ok := show.Nearest(name, listed); ok {
			warnings = append(warnings, fmt.Sprintf("the policy names the service %q, which no node lists; did you mean %q?", name, near))
		}
	}
	return warnings
}

// maxSpellChecked keeps the search for misspellings linear.
const maxSpellChecked = 32
