package drift

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitopsctl/gitopsctl/engine/plan"
)

func TestPacerBacksOffOneObjectAndForgives(t *testing.T) {
	var pacer Pacer
	fought, other := plan.Ref{Name: "fought"}, plan.Ref{Name: "other"}
	now := time.Unix(0, 0)
	for i, want := range []int{0, 0, 0, 0, 2, 4, 8, 16, 32, 64, 128, 256, 300, 300} {
		if started := pacer.Repaired(fought, now); started != (i == 4) {
			t.Errorf("repair %d: starts the delays = %v", i+1, started)
		}
		if got := pacer.NotBefore(fought).Sub(now); got != time.Duration(want)*time.Second {
			t.Fatalf("repair %d: delay %v, want %ds", i+1, got, want)
		}
		now = pacer.NotBefore(fought).Add(time.Second)
	}
	if pacer.NotBefore(other).After(now) {
		t.Error("an object that nobody fights over is delayed")
	}
	now = now.Add(time.Minute)
	pacer.Repaired(fought, now)
	if pacer.NotBefore(fought).After(now) {
		t.Error("still delayed after a minute of peace")
	}
}

func TestStatusIsToldFromDrift(t *testing.T) {
	first, later := metav1.Unix(1, 0), metav1.Unix(2, 0)
	for name, test := range map[string]struct {
		generation int64
		edit       func(*metav1.ObjectMeta)
		statusOnly bool
	}{
		"same generation":         {1, func(*metav1.ObjectMeta) {}, true},
		"new generation":          {1, func(m *metav1.ObjectMeta) { m.Generation++ }, false},
		"label":                   {1, func(m *metav1.ObjectMeta) { m.Labels = map[string]string{"a": "b"} }, false},
		"recreated":               {1, func(m *metav1.ObjectMeta) { m.UID = "new" }, false},
		"being deleted":           {1, func(m *metav1.ObjectMeta) { m.DeletionTimestamp = &later }, false},
		"status writer":           {0, func(m *metav1.ObjectMeta) { m.ManagedFields[1].Time = &later }, true},
		"other writer":            {0, func(m *metav1.ObjectMeta) { m.ManagedFields[0].Time = &later }, false},
		"two edits in one second": {0, func(*metav1.ObjectMeta) {}, false},
	} {
		before := &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{
			Generation:    test.generation,
			ManagedFields: []metav1.ManagedFieldsEntry{{Manager: "a", Time: &first}, {Manager: "b", Time: &first, Subresource: "status"}},
		}}
		after := before.DeepCopy()
		test.edit(&after.ObjectMeta)
		if got := onlyStatusDiffers(digest(before).(*sighting), digest(after).(*sighting)); got != test.statusOnly {
			t.Errorf("%s: status only = %v", name, got)
		}
	}
}
