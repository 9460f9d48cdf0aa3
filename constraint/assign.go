package constraint

import (
	"fmt"
	"math"
	"slices"

	"github.com/muster/muster"
)

// The limits on one Program's device requests.
const (
	maxDeviceRequests = 16
	maxDeviceSearch   = 1 << 20 // Choices that the search may have to try, on any node.
)

// An Assignment gives one instance of a device to one request.
type Assignment struct {
	// Request counts the Program's [Device] requests from 0, in written order.
	Request int `json:"request"`
	// Device is the index of the instance's model in the node's Devices.
	Device int `json:"device"`
	// Instance is the instance's ID.
	Instance string `json:"instance"`
}

// Assign picks the instances of n's devices that serve p's device requests,
// leaving out those with the IDs in taken, which other work holds. It reports
// false only if no way exists to meet all the requests. It judges nothing else
// of p; see [Program.Match].
//
// The result is sorted by request, and is the same for the same arguments.
func (p *Program) Assign(n *muster.Node, taken ...string) ([]Assignment, bool) {
	if p == nil || n == nil {
		return nil, false
	}
	i := slices.IndexFunc(p.tests, func(t term) bool { return t.leaf != nil && t.leaf.devices != nil })
	if i < 0 {
		return nil, true
	}
	isTaken := make(map[string]bool, len(taken))
	for _, id := range taken {
		isTaken[id] = true
	}
	s := newSearch(p.tests[i].leaf.devices.list, n.Devices, isTaken)
	if !s.run() {
		return nil, false
	}
	return s.assignments(n.Devices, isTaken), true
}

func (d *deviceRequests) holds(n *muster.Node) bool {
	if len(d.list) == 1 {
		return d.list[0].found(n.Devices) >= max(d.list[0].Count, 1)
	}
	return len(n.Devices) > 0 && newSearch(d.list, n.Devices, nil).run()
}

// plan decides which requests the search serves whole, and refuses a mix whose
// search could be long.
//
// Requests that may span devices are a flow problem, solved in polynomial time.
// Those kept to one model are bin packing, so the search tries devices for them.
// It needs few tries, however many devices a node has. Devices that the s
// spanning requests cannot tell apart form at most 2^s pools, and within a pool
// only the total that is left matters to them. So of w whole requests, each need
// try only w devices in a pool: one of those is free of the other w-1.
func (d *deviceRequests) plan() error {
	// A request for one instance is in one model either way, so it may go on
	// whichever side makes the search smaller.
	for _, least := range []int{2, 0} {
		whole := 0
		for i := range d.list {
			r := &d.list[i]
			if r.whole = r.OneModel && r.Count >= least || r.Count <= 1 && least == 0; r.whole {
				whole++
			}
		}
		if math.Pow(float64(whole<<(len(d.list)-whole)), float64(whole)) <= maxDeviceSearch {
			return nil
		}
	}
	return fmt.Errorf("%w: %d device requests with this many kept to one model could take more than %d tries "+
		"to assign; merge some, or let them span models", muster.ErrLimit, len(d.list), maxDeviceSearch)
}

// A search assigns the devices of one node.
type search struct {
	requests []deviceRequest
	need     [maxDeviceRequests]int
	devices  []searchDevice
	pools    []devicePool
	choices  [maxDeviceRequests][]int // The devices to try for a whole request.
	chosen   [maxDeviceRequests]int
}

type searchDevice struct {
	admitted uint16 // A bit for each request that may use it.
	free     int
	pool     int
}

// A devicePool is the devices that the same spanning requests may use.
type devicePool struct {
	admitted uint16
	free     int                    // What the whole requests leave.
	spare    int                    // What the flow leaves of that.
	flow     [maxDeviceRequests]int // What each spanning request draws.
}

func newSearch(requests []deviceRequest, devices []muster.Device, taken map[string]bool) *search {
	s := &search{requests: requests, devices: make([]searchDevice, len(devices))}
	var spanning uint16
	whole := 0
	for r := range requests {
		if requests[r].whole {
			whole++
		} else {
			spanning |= 1 << r
		}
	}
	pools := map[uint16]int{}
	var tries [][maxDeviceRequests]uint8 // By pool and request.
	for i := range devices {
		d := &s.devices[i]
		d.free = usable(&devices[i], taken)
		for r := range requests {
			if d.free > 0 && requests[r].admits(&devices[i]) {
				d.admitted |= 1 << r
			}
		}
		pool, ok := pools[d.admitted&spanning]
		if !ok {
			pool = len(s.pools)
			pools[d.admitted&spanning] = pool
			s.pools = append(s.pools, devicePool{admitted: d.admitted & spanning})
			tries = append(tries, [maxDeviceRequests]uint8{})
		}
		d.pool = pool
		s.pools[pool].free += d.free
		for r := range requests {
			if (d.admitted&^spanning)>>r&1 == 1 && d.free >= requests[r].Count && int(tries[pool][r]) < whole {
				tries[pool][r]++
				s.choices[r] = append(s.choices[r], i)
			}
		}
	}
	return s
}

// run reports whether all the requests can be met, and leaves the way in s.
func (s *search) run() bool {
	for r := range s.requests {
		if s.need[r] = s.requests[r].Count; s.need[r] > 0 {
			continue
		}
		// A request for none wants one left by those before it, and takes nothing.
		s.need[r] = 1
		if !s.solve() {
			return false
		}
		s.need[r] = 0
	}
	return s.solve()
}

func (s *search) solve() bool {
	for r := range s.requests {
		if s.requests[r].whole && s.need[r] > 0 && len(s.choices[r]) == 0 {
			return false
		}
	}
	return s.choose(0)
}

// choose finds devices for the whole requests from r on. It gives up on a branch
// as soon as too little is left for the spanning ones.
func (s *search) choose(r int) bool {
	if !s.route() {
		return false
	}
	for r < len(s.requests) && (!s.requests[r].whole || s.need[r] == 0) {
		r++
	}
	if r == len(s.requests) {
		return true
	}
	for _, i := range s.choices[r] {
		d, need := &s.devices[i], s.need[r]
		if d.free < need {
			continue
		}
		s.chosen[r] = i
		d.free -= need
		s.pools[d.pool].free -= need
		done := s.choose(r + 1)
		d.free += need
		s.pools[d.pool].free += need
		if done {
			return true
		}
	}
	return false
}

// route finds a flow that meets all the spanning requests.
func (s *search) route() bool {
	for i := range s.pools {
		p := &s.pools[i]
		p.spare, p.flow = p.free, [maxDeviceRequests]int{}
	}
	for r := range s.requests {
		for need := s.need[r]; need > 0 && !s.requests[r].whole; {
			moved := s.augment(r, need)
			if moved == 0 {
				return false
			}
			need -= moved
		}
	}
	return true
}

// augment gives request r up to need more instances, by the shortest chain of
// other requests that can each move to another pool. It returns how many.
func (s *search) augment(r, need int) int {
	// A step is a request that would give up its share of a pool to another.
	type step struct{ request, pool, to, most int }
	queue := append(make([]step, 0, maxDeviceRequests), step{request: r, to: -1, most: need})
	seen := uint16(1) << r
	for at := 0; at < len(queue); at++ {
		for i := range s.pools {
			p, from := &s.pools[i], queue[at]
			if p.admitted>>from.request&1 == 0 {
				continue
			}
			if moved := min(p.spare, from.most); moved > 0 {
				p.spare -= moved
				p.flow[from.request] += moved
				for ; from.to >= 0; from = queue[from.to] {
					s.pools[from.pool].flow[from.request] -= moved
					s.pools[from.pool].flow[queue[from.to].request] += moved
				}
				return moved
			}
			for other := range s.requests {
				if p.flow[other] > 0 && seen>>other&1 == 0 {
					seen |= 1 << other
					queue = append(queue, step{other, i, at, min(from.most, p.flow[other])})
				}
			}
		}
	}
	return 0
}

// assignments turns the amounts that run found into instances.
func (s *search) assignments(devices []muster.Device, taken map[string]bool) []Assignment {
	var all []Assignment
	next := make([]int, len(devices)) // Each device's first instance not yet looked at.
	give := func(request, device, count int) {
		s.devices[device].free -= count
		for ; count > 0; next[device]++ {
			if in := devices[device].Instances[next[device]]; in.Healthy && !taken[in.ID] {
				all = append(all, Assignment{request, device, in.ID})
				count--
			}
		}
	}
	for r := range s.requests {
		if s.requests[r].whole && s.need[r] > 0 {
			give(r, s.chosen[r], s.need[r])
		}
	}
	for r := range s.requests {
		for i := range s.devices {
			owed := &s.pools[s.devices[i].pool].flow[r]
			count := min(*owed, s.devices[i].free)
			*owed -= count
			give(r, i, count)
		}
	}
	slices.SortStableFunc(all, func(a, b Assignment) int { return a.Request - b.Request })
	return all
}
