package engine

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"

	"github.com/gitopsctl/gitopsctl/engine/plan"
)

// ruling is the gate's last word, and what approvals have made of it.
type ruling struct {
	id       string
	verdict  plan.Verdict
	findings []plan.Finding

	// released are the findings that an approval has released, for the rest of the run.
	released map[subject]bool
	// releasedBlocked says that whoever approved saw a blocked forecast.
	releasedBlocked bool
	lapsed          bool
}

// subject identifies a finding across checks, in which its message may vary.
type subject struct {
	policy string
	object plan.Ref
}

var strength = map[plan.Level]int{plan.Warn: 1, plan.Wait: 2, plan.Hold: 3, plan.Deny: 4}

// judge asks the gate, and works out which changes it stops.
func (d *draft) judge(ctx context.Context, step int) error {
	if err := d.check(ctx, step); err != nil {
		return err
	}
	blocked := d.forecast.Verdict == plan.ForecastBlocked
	if len(d.released) > 0 && blocked && !d.releasedBlocked {
		d.released, d.lapsed = nil, true
	}
	held := d.applyFindings()
	if len(held) > 0 || len(d.released) == 0 {
		d.id = d.approvalID(held, blocked)
	}
	if len(held) > 0 && d.verdict != plan.Denied && slices.Contains(d.request.Approvals, d.id) {
		if d.released == nil {
			d.released = map[subject]bool{}
		}
		for _, finding := range d.findings {
			if stops(finding) {
				d.released[subject{finding.Policy, finding.Object}] = true
			}
		}
		for _, m := range held {
			m.approved = true
		}
		d.releasedBlocked = blocked
		d.applyFindings()
	}
	return nil
}

func stops(finding plan.Finding) bool {
	return !finding.Approved && (finding.Level == plan.Hold || finding.Level == plan.Wait)
}

func (d *draft) check(ctx context.Context, step int) error {
	d.findings = append([]plan.Finding{}, d.own...)
	if gate := d.options.Gate; gate != nil {
		findings, err := gate.Check(ctx, d.input(step))
		if err != nil {
			return err
		}
		d.findings = append(d.findings, findings...)
	}
	for i, finding := range d.findings {
		if strength[finding.Level] == 0 {
			return fmt.Errorf("policy %s gave a finding of the unknown level %q", finding.Policy, finding.Level)
		}
		if o := d.desired.Get(finding.Object); o != nil && finding.Origin == "" {
			d.findings[i].Origin = o.Origin
		}
	}
	slices.SortStableFunc(d.findings, func(a, b plan.Finding) int {
		return cmp.Or(strength[b.Level]-strength[a.Level], cmp.Compare(a.Policy, b.Policy), a.Object.Compare(b.Object), cmp.Compare(a.Message, b.Message))
	})
	return nil
}

// applyFindings sets the verdict and each member's stop. It returns the changes
// that an approval would be for: those named, and those that depend on them.
func (d *draft) applyFindings() (held []*member) {
	named := map[plan.Level][]int{}
	whole := map[plan.Level]bool{}
	for i := range d.findings {
		finding := &d.findings[i]
		finding.Approved = finding.Level != plan.Warn && finding.Level != plan.Deny && d.released[subject{finding.Policy, finding.Object}]
		switch m := d.byRef[finding.Object]; {
		case !stops(*finding):
		case m == nil:
			// Naming no object stops all. So does a misspelt name, which must not fail open.
			whole[finding.Level] = true
		case !m.changes() || m.pending():
			named[finding.Level] = append(named[finding.Level], m.node)
		}
	}
	waits, holds := d.graph.Dependents(named[plan.Wait], true), d.graph.Dependents(named[plan.Hold], true)
	covered := d.graph.Dependents(slices.Concat(named[plan.Wait], named[plan.Hold]), false)

	d.verdict = plan.Allowed
	for _, m := range d.members {
		m.stop = ""
		switch {
		case !m.pending():
		case whole[plan.Hold] || holds[m.node]:
			m.stop, d.verdict = plan.Hold, plan.Held
		case whole[plan.Wait] || waits[m.node]:
			if m.stop = plan.Wait; d.verdict != plan.Held {
				d.verdict = plan.Waiting
			}
		}
		if m.stop != "" && (len(whole) > 0 || covered[m.node]) {
			held = append(held, m)
		}
	}
	if len(held) == 0 {
		// An unchanged object is named, and only deletions come after it.
		held = d.where(func(m *member) bool { return m.stop != "" })
	}
	if slices.ContainsFunc(d.findings, func(f plan.Finding) bool { return f.Level == plan.Deny }) {
		d.verdict = plan.Denied
	}
	return held
}

// approvalID covers what a person is approving, and nothing that changes by
// itself. It is keyed by the cluster's identity, since the content may be secret.
func (d *draft) approvalID(held []*member, blocked bool) string {
	var lines []string
	for _, finding := range d.findings {
		if m := d.byRef[finding.Object]; stops(finding) && (m == nil || !m.changes() || m.pending()) {
			lines = append(lines, fmt.Sprintf("policy %q", finding.Policy))
		}
	}
	for _, m := range held {
		content := string(m.Object.GetUID())
		if m.preview != nil {
			content = hex.EncodeToString(m.preview.Object.OwnDigest)
		}
		lines = append(lines, fmt.Sprintf("change %q %q %s %s", m.Ref.Group, m.Ref, m.Action, content))
	}
	hash := hmac.New(sha256.New, []byte(d.clusterID))
	fmt.Fprintln(hash, d.request.Unit, d.inventory.Approvals(), blocked, sortedSet(lines))
	return hex.EncodeToString(hash.Sum(nil)[:8])
}
