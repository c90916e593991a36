package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	authenticationv1 "k8s.io/api/authentication/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitopsctl/gitopsctl/cmd/internal/controller/api"
	"github.com/gitopsctl/gitopsctl/cmd/internal/report"
)

func (a *app) approveCommand() *cobra.Command {
	var (
		cluster  clusterFlags
		reason   string
		validFor time.Duration
	)
	cmd := &cobra.Command{
		Use:   "approve [NAMESPACE/]NAME ID --reason TEXT",
		Short: "Release a GitSync's held plan",
		Long: "Creates an Approval for the plan with this id, which 'gitopsctl status NAME' shows. It releases\n" +
			"that plan and no other, once, and records who approved it and why.",
		Example: `  gitopsctl approve infra 3f9c2a71d04e85b6 --reason "change window CHG-1042"`,
		Args:    cobra.RangeArgs(1, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			c, sync, err := cluster.getGitSync(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			spec := api.ApprovalSpec{
				GitSync: sync.Name, Plan: strings.Join(args[1:], ""), Reason: strings.TrimSpace(reason),
				ExpiresAt: metav1.NewTime(time.Now().Add(validFor)),
			}
			if err := checkApproval(sync, spec, validFor); err != nil {
				return err
			}
			approval, err := createApproval(cmd.Context(), c, sync, spec)
			if err != nil {
				return err
			}
			fmt.Fprintf(a.stdout, "Plan %s of %s is approved by %s (Approval %s).\n",
				spec.Plan, sync.Unit(), report.Printable(approval.Spec.Approver), approval.Name)
			if sync.Spec.Suspend {
				fmt.Fprintf(a.stdout, "The GitSync is suspended. Resume it within %s, or the Approval expires.\n", validFor)
			}
			return nil
		},
	}
	cluster.register(cmd.Flags())
	cmd.Flags().StringVar(&reason, "reason", "", "why the plan may go ahead (required)")
	cmd.Flags().DurationVar(&validFor, "valid-for", time.Hour, "how soon the Approval expires if it is not used")
	return cmd
}

func checkApproval(sync *api.GitSync, spec api.ApprovalSpec, validFor time.Duration) error {
	pending := sync.Status.PendingPlan()
	state, _ := sync.Status.State()
	switch {
	case state == api.Denied:
		return fmt.Errorf("the plan of %s is denied, which no approval releases; see 'gitopsctl status %[1]s'", sync.Unit())
	case pending == nil:
		return fmt.Errorf("%s has no plan that is held or waiting; see 'gitopsctl status %[1]s'", sync.Unit())
	case spec.Plan == "":
		// Without the id, the user could approve a plan that has changed since they read it.
		return fmt.Errorf("nothing was approved: give the plan's id, so that no other plan is released.\n"+
			"Plan %s is %s: %s\nRead it with 'gitopsctl status %s'. To approve it, run:\n  %s",
			report.Printable(pending.ID), pending.Verdict, report.Printable(report.Headline(pending)), sync.Unit(), approveAdvice(sync))
	case spec.Plan != pending.ID:
		return fmt.Errorf("the plan of %s is now %s, not %q; read it with 'gitopsctl status %[1]s'", sync.Unit(), report.Printable(pending.ID), spec.Plan)
	case spec.Reason == "":
		return fmt.Errorf("nothing was approved: say why, for the record. Run:\n  %s", approveAdvice(sync))
	case validFor <= 0:
		return errors.New("--valid-for must be more than zero")
	}
	return nil
}

// approveAdvice is the command that releases a GitSync's pending plan.
func approveAdvice(sync *api.GitSync) string {
	return fmt.Sprintf("gitopsctl approve %s %s --reason TEXT", sync.Unit(), report.Printable(sync.Status.Plan.ID))
}

func createApproval(ctx context.Context, c client.Client, sync *api.GitSync, spec api.ApprovalSpec) (*api.Approval, error) {
	var self authenticationv1.SelfSubjectReview
	if err := c.Create(ctx, &self); err != nil {
		return nil, fmt.Errorf("asking the cluster who you are: %w", err)
	}
	spec.Approver = self.Status.UserInfo.Username
	approval := &api.Approval{Spec: spec, ObjectMeta: metav1.ObjectMeta{
		Namespace: sync.Namespace, GenerateName: sync.Name + "-",
		OwnerReferences: []metav1.OwnerReference{{APIVersion: api.GroupVersion.String(), Kind: "GitSync", Name: sync.Name, UID: sync.UID}},
	}}
	err := c.Create(ctx, approval)
	if apierrors.IsForbidden(err) {
		err = fmt.Errorf("%w; approving takes the ClusterRole gitopsctl-approver, bound in %s", err, sync.Namespace)
	}
	return approval, err
}
