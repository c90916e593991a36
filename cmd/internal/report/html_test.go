package report

import (
	"errors"
	"strconv"
	"testing"

	"github.com/gitopsctl/gitopsctl/engine/plan"
)

// lowestContrast is the WCAG ratio of the least readable text on the page.
const lowestContrast = `(() => {
	const pen = new OffscreenCanvas(1, 1).getContext("2d", {willReadFrequently: true});
	const luminance = (colour) => {
		pen.fillStyle = colour; pen.fillRect(0, 0, 1, 1);
		const [r, g, b] = [...pen.getImageData(0, 0, 1, 1).data].map(v => (v /= 255) <= .04045 ? v / 12.92 : ((v + .055) / 1.055) ** 2.4);
		return .2126 * r + .7152 * g + .0722 * b + .05;
	};
	const ground = (e) => { const c = getComputedStyle(e).backgroundColor; return c == "rgba(0, 0, 0, 0)" ? ground(e.parentElement) : c; };
	const pairs = new Set([...document.querySelectorAll("header *, main *")].map(e => getComputedStyle(e).color + "|" + ground(e)));
	return Math.min(...[...pairs].map(pair => pair.split("|").map(luminance)).map(([a, b]) => Math.max(a / b, b / a)));
})()`

func TestHTMLInABrowser(t *testing.T) {
	b := startBrowser(t)

	for name, c := range map[string]struct {
		targets []Target
		nodes   int
		stuck   string
	}{
		"small":        {[]Target{{Plan: stuckPlan()}}, 3, "worker-2"},
		"large":        {[]Target{{Plan: largePlan(96, 200)}}, 1000, "worker-412"},
		"large-serial": {[]Target{{Plan: largePlan(1, 200)}}, 1000, "worker-412"},
		"clusters": {[]Target{
			{Name: "prod", Plan: stuckPlan()}, {Name: "lab", Err: errors.New("lab/kustomization.yaml: no such file")},
			{Name: "staging", Plan: &plan.Plan{Verdict: plan.Allowed}},
		}, 3, "worker-2"},
	} {
		t.Run(name, func(t *testing.T) {
			b.open(t, render(t, "html", c.targets...))
			b.expect(t, `document.querySelectorAll("button.node").length`, strconv.Itoa(c.nodes))
			b.expect(t, `[...document.querySelectorAll("button.stuck")].map(n => n.textContent[0] + n.title.split(":")[0])`, `["!`+c.stuck+`"]`)
			b.expect(t, `[...document.querySelectorAll("button.node")].every(n => n.textContent.trim() && n.offsetWidth >= 16)`, "true")
			b.expect(t, `document.querySelector(".blocker li:last-child").innerText`, `"budget shop/search allows no disruption"`)
			grounds := map[string]bool{}
			for _, scheme := range []string{"light", "dark"} {
				b.emulate(t, 1280, scheme)
				b.expect(t, lowestContrast+" >= 4.5", "true")
				grounds[b.eval(t, `getComputedStyle(document.body).backgroundColor`)] = true
				b.screenshot(t, name+"-"+scheme)
			}
			if len(grounds) != 2 {
				t.Errorf("light and dark share a background: %v", grounds)
			}
			b.emulate(t, 400, "light")
			b.expect(t, `document.documentElement.scrollWidth <= innerWidth`, "true")
			b.expectQuiet(t)
		})
	}

	t.Run("filter and node details", func(t *testing.T) {
		b.open(t, render(t, "html", Target{Plan: stuckPlan()}))
		const shown = `[...document.querySelectorAll(".change")].filter(c => c.offsetHeight).map(c => c.querySelector("b").innerText)`
		b.eval(t, `document.querySelector(".filter input").focus()`)
		b.call(t, "Input.insertText", params{"text": "TOLERATIONS shop"}, nil)
		b.expect(t, shown, `["Deployment shop/web"]`)
		b.eval(t, `document.querySelector("input").value = ""; const s = document.querySelector("select"); s.value = "create"; s.dispatchEvent(new Event("input", {bubbles: true}))`)
		b.expect(t, shown, `["ConfigMap shop/flags"]`)
		b.eval(t, `document.querySelector("button.stuck").click()`)
		mustContain(t, b.eval(t, `document.querySelector(".chart output").innerText`), "worker-2", "Secret openshift-config/pull-secret", "Pod shop/web-1")
		b.expectQuiet(t)
	})

	t.Run("long names and commands", func(t *testing.T) {
		p := stuckPlan()
		p.Forecast.Blockers[0].Fix = "scale it (`kubectl scale <it>`), or don`t"
		for i := range p.Forecast.Nodes {
			p.Forecast.Nodes[i].Name += ".eu-west-1.compute.internal"
		}
		b.open(t, render(t, "html", Target{Plan: p}))
		b.expect(t, `document.querySelector("button.node").innerText`, `"R worker-1"`)
		b.expect(t, `[...document.querySelectorAll(".blocker p, .blocker code")].map(e => encodeURI(e.textContent).replaceAll("%20", " "))`,
			`["Fix: scale it (kubectl scale %3Cit%3E), or don%60t","kubectl scale %3Cit%3E"]`)
	})

	t.Run("hostile text", func(t *testing.T) {
		b.open(t, render(t, "html", hostileTargets()...))
		b.expect(t, `[typeof pwned, document.scripts.length, document.querySelectorAll("img, [onfocus], [onerror]").length]`, `["undefined",1,0]`)
		b.expect(t, `document.body.innerText.includes("<script>window.pwned=1</script>")`, "true")
		b.expectQuiet(t)
	})
}
