"""Words that name no topic. The lists are model-written."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# May open a phrase, as in "on hold" and "no response".
OPENERS = _words("on off no out over under")
FUNCTION = OPENERS | _words("""
a about above after again ago all almost already also always am an and another any anymore anyone
anything are aren't around as at away b back be because been before being between both but by c can
can't cannot cant come could couldn't d did didn't didnt do does doesn't doesnt doing don't done
dont down during each either else even ever every everyone everything few for from get gets getting
give given go goes going gonna got gotta had hadn't has hasn't have haven't having he he's her here
hers hey hi him his how i i'd i'll i'm i've if im in into is isn't it it's its ive just keep know
least less let like ll lot m made make makes making many may maybe me might more most much must my
myself n need needs never next none nor not nothing now of oh ok okay once one only or other our
ours own please pls put quite r re really rt s said same say says see seems she she's should since
so some someone something still such sure t take tell than that that's thats the their them then
there there's these they they're thing things think this those though through til till to today
told tomorrow tonight too tried try trying two u until up upon ur us ve very via w want was wasn't
way we we're we've well went were weren't what what's when where which while who why will with
without won't wont would wouldn't y yeah yes yesterday yet you you'll you're you've your yours guys
people
""")
FEELING = _words("""
absolutely adore amazing angry annoyed annoying appreciate appreciated awesome awful bad beautiful
best better brilliant cool crap crappy damn delighted disappointed disappointing disappointment
disgusting dreadful enjoy enjoyed excellent excited fantastic fed feel feeling feels fine frustrated
frustrating fun furious glad good gorgeous grateful great haha happy hate hated hates hope horrible
horribly incredible joke lol love loved lovely loves loving miserable nice omg pathetic perfect
pleased poor ridiculous sad sadly seriously shame sick sorry suck sucked sucks super terrible thank
thanks thankful thx totally ugh unacceptable unbearable unhappy upset useless wish wonderful worse
worst wow wtf yay
""")
# Units of time and amounts, which every kind of complaint has.
MEASURES = _words("""
afternoon day days evening few five four half hour hours hr hrs last min mins minute minutes month
months morning night pm second seconds several six ten three time times twice week weeks year years
first little bit long ready able actually instead enough anyway probably usually finally yep nope
doesn didn isn wasn couldn wouldn he'll they've they'll we'll you'd let's here's it'll won
""")
