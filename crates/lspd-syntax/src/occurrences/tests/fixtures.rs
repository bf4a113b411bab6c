//! File names and marked sources.

pub const FIXTURES: &[(&str, &str)] = &[
    (
        "a.py",
        r#"from «Import pkg».«Import mod» import «Import a» as «Import b»  # é «Text a»
__all__ = ["«Name App»"]
__all__.append("«Name b»")
«Variable größe», «Variable y» = 1, 2
@«Name app».«Member+call route»("«Text x»")
class «Type App»(m.«Member+super Base»[«Name T»], «Key metaclass»=«Name M»):
    """😀 «Text App»"""
    «Field=App.limit limit»: "«Name Foo»" = 1
    def «Method=App.add@ add»(«Parameter self», «Parameter a»: list["«Name Foo»"], *«Parameter r», «Parameter k»=«Name d»):
        global «Name count»
        «Variable=count count» = «Local z» = «Name+call@App.add f»(«Key key»=o["«Text k»"])
        self.«Member x» = f"«Text a» {«Name a».«Member b»:{«Name w»}}"
        v: Literal["«Text on»"] | t.Literal["«Text off»"] | t.Optional["«Name Foo»"] = 1
        with o as «Local p»: cast("«Name Foo»", "«Text s»")
        def «Local inner»(): «Name+call@App.add.inner g»()
        class «Local L»:
            def «Method m»(self): ...
"#,
    ),
    ("broken.py", "def «Function ok»(): pass\n# «Text note»\nx = = «Name a»\n$ «Unknown b» ? ?\n"),
    (
        "a.tsx",
        r#"import «Import d», { «Import a» as «Import b» } from './«ModulePath mod»' // é «Text a»
export { «Import a» } from "«ModulePath m»"
vi.mock('./«ModulePath m»', '«Text t»'); await import(`./«ModulePath m»/${«Name n»}`)
export const «Function f» = («Parameter p», { «PatternShorthand q», «Key k»: «Parameter v» }) => {
  const «Local l» = { «Shorthand p», «Key k»: o?.«Member m», «Method run»() {} }
  return <«Name+call@f Box» «Key size»={«Name l»} t="«Text s»">«Text hi»<ui.«Member+call B» /></«Name Box»>
}
export class «Type A» extends «Name+super B»<«Name T»> implements n.«Member+super I» {
  #«Field=A.n n» = `«Text a» ${new «Name+call C»()}`
  constructor(private «Field x»: n.«Member T», «Parameter y»: T) {}
  @«Name+call dec» «Text get» «Method=A.v v»() { return o["«Text k»"].«Member+call@A.v go»(/«Text re»/) }
}
interface «Type I» extends «Name+super J» { «Field a»: T; «Method b»(): void }
enum «Type E» { «Field=E.X X», «Field Y» = 1 }
namespace «Module N» { export let «Function=N.v v» = «Parameter x» => x }
"#,
    ),
    ("a.ts", "const «Variable a» = <«Name T»>«Name b»; type «Type K» = `«Text a»${«Name B»}`"),
    (
        "a.cjs",
        r#"const { «PatternShorthand a» } = «Name+call require»('./«ModulePath lib»')
exports.«Member run» = function () { var «Local v» = «Name+call@run a»() }
module.exports = { «ExportShorthand a», «ExportKey b»: { «Shorthand c» } }
"#,
    ),
    (
        "a.rs",
        r#"use «Import a»::{«Import b» as «Import c»}; /// é «Text b»
struct «Type S» { #[serde(default = "«Unknown make»", rename = "«Text r»")] «Field=S.x x»: m::«Path T» }
enum E { «Field=E.V V» }
trait «Type T»: «Name+super U» { fn «Method=T.f f»(); }
impl<X> m::«Path+super T» for «Name S»<X> {
    fn «Method=S.f f»(«Parameter p»: u8) {
        let «Name S» { «PatternShorthand x», «Key y»: «Local z» } = S { «Shorthand x», «Key y»: "«Text s»" };
        match p.«Member+call@S.f get»::<u8>() { «Name None» => m::«Path+call g»(), «Name Some»(«Local v») => v.«Member w» }
        «Name+call println»!("«Text a» {«Unknown p»:?} {{«Text b»}}", «Unknown a».«Member+call b»(), m::«Path C», «Unknown+call f»(1));
    }
}
mod «Module m» { const «Variable=m.C C»: u8 = 1; }
macro_rules! «Function mac» { () => { «Unknown+call g»() /* «Text g» */ } }
"#,
    ),
    (
        "a.go",
        r#"package «Module p»
import «Import q» "x/«ModulePath y»" // é «Text y»
type «Type S» struct { q.«Member+super Base»; «Field=S.N N» q.«Member T» `«Text tag»` }
type I interface { «Name+super J»; «Method=I.M M»() }
var «Variable v» = S{«Key N»: «Name n»}
func («Parameter s» *«Name S»[T]) «Method=S.Run Run»(«Parameter a» int) {
	«Local x» := q.«Member+call@S.Run F»("«Text s»")
	for «Local i» := range x { «Name+call g»[int](i) }
	for «Name v» = range x {}
}
func «Function=F F»() {}
"#,
    ),
    (
        "a.c",
        r#"#include "«ModulePath a».h"
#include <«ModulePath b».h>
#define «Function M»(«Parameter x») «Unknown+call f»(x->«Member y», «Unknown z»)
typedef struct «Type=s s» { int «Field=s.n n»; int (*«Field cb»)(void); } «Type s_t»;
typedef struct { int «Field=t.n n»; } «Type t»;
int «Variable g» = «Name h»; /* é «Text g» */
static char *«Function f»(int *«Parameter p») {
    extern int «Variable e»;
    struct «Name s» «Local v» = { .«Key n» = 1 };
    return p->«Member+call@f cb»("«Text s»");
}
"#,
    ),
    (
        "a.cpp",
        r#"using «Import a»::«Import b»;
namespace «Module n» {
class «Type=n.A A» : public m::«Path+super B»<«Name T»> { void «Method=n.A.f f»(); int «Field x»; };
void «Name A»::«Method=n.A.f f»(const T &«Parameter r») {
    auto «Local p» = new «Name+call C»(m::«Path+call@n.A.f g»<int>(), r.«Member+call h»<T>(), R"(«Text s»)");
}
}
"#,
    ),
    (
        "A.java",
        r#"import «Import a».«Import B»; // é «Text B»
class «Type A» extends «Name+super B»<«Name T»> implements m.«Member+super I» {
    int «Field=A.n n» = «Name k»;
    @«Name+call Test»(«Key v» = "«Text s»") void «Method=A.f f»(int «Parameter p») {
        var «Local l» = new «Name+call C»<T>(o.«Member+call@A.f g»(), «Name+call h»(), o.«Member x», «Name A»::«Path f»);
        new R() { public void «Method run»() {} };
    }
    record R(int «Field x») {}
}
"#,
    ),
    (
        "A.cs",
        r#"using «Import A».«Import B»; // é «Text B»
class «Type A» : «Name+super B»<«Name T»>, M.«Member+super I» {
    int «Field=A.n n» = «Name k»;
    int «Field P» { get; set; }
    [«Name+call Fact»] void «Method=A.F F»(int «Parameter p») {
        var «Local l» = new «Name+call C»(«Key a»: o?.«Member+call@A.F G»<T>()) { «Key X» = o.«Member Y» };
        «Name+call H»($"«Text a» {«Name p»:«Text N»}", @"«Text v»");
    }
}
"#,
    ),
    (
        "a.rb",
        r#"require_relative "«ModulePath lib»" # é «Text lib»
module «Module M»
  class «Type=M.A A» < N::«Path+super B»
    include «Name+super C»
    attr_reader :«Unknown size»
    «Field MAX» = 1
    def «Method=M.A.f f»(«Parameter a», «Parameter k»: «Name d»)
      «Local l» = «Name+call D».new.«Member+call@M.A.f g»(«Key k»: "«Text a» #{«Name a»}", «Shorthand a»:)
      @«Member v» = <<~EOS
        «Text a» #{«Name l»}
      EOS
    end
  end
end
"#,
    ),
    (
        "a.php",
        r#"<b>é «Text a»</b><?php
use «Import N»\«Import B»; // «Text B»
require_once __DIR__ . '/«ModulePath lib».php';
class «Type A» extends «Name+super B» implements N\«Name+super I» {
    public $«Field=A.n n»;
    const «Field K» = «Name J»;
    function «Method=A.f f»($«Parameter p») {
        global $g;
        $«Variable g» = $«Local l» = new «Name+call C»(«Key k»: $this->«Member+call@A.f g»(), j: A::«Path K»);
        A::«Path+call h»("«Text a» $«Name p» {$p->«Member n»}", '«Text s»', «Name+call z»());
    }
}
"#,
    ),
    (
        "a.ipynb",
        r##"{"cells": [{"cell_type": "markdown", "source": ["é «Text total»"]},
{"cell_type": "code", "outputs": [{"text": "«Text total»"}], "source": ["# \u00e9 «Text total»\n",
 "def «Function f»():\n\t«Name+call@f total»(\"«Text s»\")"]},
{"cell_type": "code", "source": []},
{"source": "o.«Member x»", "cell_type": "code"}], "metadata": {"«Text total»": 1}}"##,
    ),
    ("broken.ipynb", r#"{"cells": ["«Unknown total»""#),
    (
        "a.vue",
        r#"<!-- <script> «Text a» --><script setup generic="T extends A<B>">
import { «Import a» } from './«ModulePath a»' // é «Text a»
function «Function f»() { «Name+call@f a»() }
</script><template><«Unknown Box» :v="«Unknown a»" /></template>
<style>.«Text a» { color: v-bind(«Unknown a») }</style> «Unknown b»"#,
    ),
    ("a.astro", "---\nconst «Variable a» = '«Text b»'\n---\n<p>{«Unknown a»}</p>"),
    ("a.html", "<p>«Text a»</p><SCRIPT>«Name+call a»()</SCRIPT>«Text a»"),
    ("a.kt", "// «Unknown a»\nfun «Unknown f»() {}"),
];
