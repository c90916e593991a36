package planner

import (
	"context"
	"slices"

	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/internal/cluster"
	"github.com/gitopsctl/gitopsctl/internal/nested"
)

// visibleTo removes from a forecast everything about the namespaces whose pods user
// may not list. It also removes free text, which can name anything. The verdict stays.
func visibleTo(ctx context.Context, user *cluster.Client, f plan.Forecast) plan.Forecast {
	if f.Verdict == plan.ForecastNone || mayListPods(ctx, user, "") {
		return f
	}
	allowed := map[string]bool{"": false}
	hidden := func(ref plan.Ref) bool {
		if _, asked := allowed[ref.Namespace]; !asked {
			allowed[ref.Namespace] = mayListPods(ctx, user, ref.Namespace)
		}
		return !allowed[ref.Namespace]
	}
	for i := range f.Nodes {
		f.Nodes[i].MovedPods = slices.DeleteFunc(f.Nodes[i].MovedPods, hidden)
	}
	for i, blocker := range f.Blockers {
		if hidden(blocker.Pod) {
			const message = "the cause lies outside the namespaces that this unit may read"
			f.Blockers[i] = plan.Blocker{
				Node: blocker.Node, Reason: blocker.Reason, Message: message, Chain: []string{message},
				Fix: "ask a cluster administrator to run gitopsctl plan",
			}
		}
	}
	f.Outages = slices.DeleteFunc(f.Outages, func(o plan.Outage) bool { return hidden(o.Object) })
	f.Stranded = slices.DeleteFunc(f.Stranded, func(s plan.StrandedPod) bool { return hidden(s.Pod) })
	f.Notes = []string{"What concerns namespaces that this unit may not read is left out."}
	if len(f.Unchecked) > 0 {
		f.Unchecked = []string{"Some things could not be checked; a cluster administrator can see which."}
	}
	return f
}

var accessReviews = cluster.Resource{Kind: authorizationv1.SchemeGroupVersion.WithKind("SelfSubjectAccessReview"), Plural: "selfsubjectaccessreviews"}

func mayListPods(ctx context.Context, user *cluster.Client, namespace string) bool {
	review, err := user.Writer(accessReviews, "", "").Create(ctx, authorizationv1.SelfSubjectAccessReview{
		TypeMeta: metav1.TypeMeta{APIVersion: authorizationv1.SchemeGroupVersion.String(), Kind: accessReviews.Kind.Kind},
		Spec: authorizationv1.SelfSubjectAccessReviewSpec{
			ResourceAttributes: &authorizationv1.ResourceAttributes{Namespace: namespace, Verb: "list", Resource: "pods"},
		},
	})
	return err == nil && nested.Value(review.Content().Object, "status", "allowed") == true
}
