// Package rollout says what may be done to a cluster now.
//
// [Next] takes what the nodes should be, what they report, and a [spec.Policy].
// It returns the steps that are safe at this moment, each with its reason, and
// for everything that it holds back, why. An operator observes, plans, takes the
// steps, and starts again. Nothing is stored between rounds, so it may crash at
// any point.
//
// # Taking steps
//
// Take one node's steps in the order given, and different nodes' in any order or
// all at once. Any of them may fail or be left out: the rest stay safe. Finish
// them before observing again, or set [spec.Current.Updating] before a step
// begins and clear it when it ends.
//
// # Availability
//
// A desired node is down if it reports that it is not Ready. It is also
// unavailable if it has no status, is unreachable or is updating, if a service
// that it should run is not known to be up, or if its [muster.Node] is not ready.
// All of those count against the policy's budgets, as does a registered node that
// is not desired while it is updating.
//
// Rebooting, updating, restarting or stopping something, and adding a NoExecute
// taint, disrupt a node. They need room in every budget. A node that is down has
// no work to lose, so it may go when the budgets for nodes are spent, and ahead of
// the canaries; still, no more are disrupted at once than the overall budget.
// Starting what is stopped, and restarting an outdated service that fails its
// health check, are repairs: they wait only for what the service needs.
// Control-plane nodes go first, and then the order is by ID.
//
// # Agents
//
// An agent that follows [spec.Next] stops being Ready on any drift, and then makes
// every change, whatever the plan says. So never give such agents the spec that
// you give the planner: release to each only the part that a step names, as the
// example "agents" does.
//
// # Etcd
//
// Membership is managed if any node lists the service "etcd". The quorum is
// protected either way.
//
//   - A cluster is bootstrapped on one node, and only if every node is known to
//     have no data.
//   - A node that is not desired stays registered until it is known to be no member.
//   - Stopped members are started without a quorum, as that is how it returns.
//     Nothing else is done to a voter until it has.
//   - There is one change of membership at a time: first remove a member that is
//     dead and unwanted or has lost its data, then promote a learner, then add
//     one, and last remove a live member. All but the first need every voter in
//     sync. A wanted member that is only unreachable is never removed.
//   - One member is disrupted at a time, never beside a change of membership, and
//     a voter in sync only while all are and one can be spared. A cluster meant
//     to have one or two members has none to spare, and needs
//     [spec.Policy.AllowEtcdOutage].
package rollout
