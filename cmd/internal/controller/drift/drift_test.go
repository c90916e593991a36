package drift

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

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
		if got := onlyStatusDiffers(summarize(before).(*summary), summarize(after).(*summary)); got != test.statusOnly {
			t.Errorf("%s: status only = %v", name, got)
		}
	}
}
