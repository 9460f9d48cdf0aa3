package nodefilter

// A survey is what one pass over every node's services finds. Fetching a node's
// maps from memory costs more than all that is done with them, so the queries
// share one pass where each would make its own.
type survey struct {
	services   map[string]*serviceSurvey
	etcdWanted []Node
	etcdData   bool // on a desired node
}

// A serviceSurvey lists the nodes on which a service is not as it should be.
type serviceSurvey struct {
	unknown, stopped, drifted, unwanted []Node

	// few holds the nodes that want the service, unless there are many.
	few    [8]Node
	wanted int
}

func (f *Filter) survey() *survey {
	f = f.orEmpty()
	f.surveyOnce.Do(func() {
		f.surveyed.services = map[string]*serviceSurvey{}
		for _, n := range f.nodes {
			f.surveyNode(n)
		}
	})
	return &f.surveyed
}

func (s *survey) of(service string) *serviceSurvey {
	found := s.services[service]
	if found == nil {
		found = &serviceSurvey{}
		s.services[service] = found
	}
	return found
}

func (f *Filter) surveyNode(n Node) {
	if n.WantsMember() {
		f.surveyed.etcdWanted = append(f.surveyed.etcdWanted, n)
	}
	etcd, known := n.Service(Etcd)
	f.surveyed.etcdData = f.surveyed.etcdData || etcd.HasData

	matched := 0 // of the services in the status
	for name, want := range n.Desired.Services {
		s := f.surveyed.of(name)
		if s.wanted++; s.wanted <= len(s.few) {
			s.few[s.wanted-1] = n
		}
		if !known {
			s.unknown = append(s.unknown, n)
			continue
		}
		status, ok := n.Current.Services[name]
		if ok {
			matched++
		}
		if !status.Running {
			s.stopped = append(s.stopped, n)
		} else if len(f.rules.DiffService(name, want, status.Service)) > 0 {
			s.drifted = append(s.drifted, n)
		}
	}
	if known && matched < len(n.Current.Services) {
		for name, status := range n.Current.Services {
			if status.Running && !n.Wants(name) {
				s := f.surveyed.of(name)
				s.unwanted = append(s.unwanted, n)
			}
		}
	}
}

func (f *Filter) service(name string) *serviceSurvey {
	if s := f.survey().services[name]; s != nil {
		return s
	}
	return &serviceSurvey{}
}

// mayWant returns nodes among which are all that want the service.
func (f *Filter) mayWant(service string) []Node {
	if s := f.service(service); s.wanted <= len(s.few) {
		return s.few[:s.wanted]
	}
	return f.nodes
}
