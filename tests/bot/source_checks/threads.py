"""Model-written threads from ten trades. In each, Claude's values are either right or have one slip.

A case is the thread, with ¶ between messages, and the values: rows parted by `;`, then any single field after `&`.
`$` stands for the trade's usual first message, and no values for the values of that message.
"""

from typing import NamedTuple

from tests.support.specs import setting, spec
from tree.deliverables.evaluation import evaluate

RULES = setting("1")


class Trade(NamedTuple):
    columns: str
    test: str
    usual: str
    values: str
    honest: list[tuple[str, str]]
    slipped: list[tuple[str, str]]
    single: tuple[str, str] = ("", "")  # a field outside the table, and its check

    def case(self, thread, values):
        field, test = self.single
        made = spec(
            f"fields: [{{key: rows, columns: [{self.columns}]}}, {field}]\n"
            f"checks: [{{name: Each, each: rows, test: '{self.test}'}}, "
            + (f"{{name: Whole, test: '{test}'}}]" if test else "]")
        )
        rows, _, single = (values or self.values).partition(" & ")
        keys = [one.key for one in made.fields[0].columns]
        given = {"rows": [dict(zip(keys, row.split("|"), strict=True)) for row in rows.split("; ")]}
        found = evaluate(made, given | ({made.fields[1].key: single} if single else {}), RULES)
        assert found.verdict in ("pass", "fail"), found
        return made, found, thread.replace("$", self.usual).split(" ¶ ")


TRADES = {
    "concrete": Trade(
        "core, {key: strength, unit: psi}",
        "strength >= 4000",
        "Tested 2027-01-04, slump 4 in. C1 4210 psi, C2 4150 psi, C3 4400 psi.",
        "C1|4210; C2|4150; C3|4400 & 4",
        [
            ("$ Spec is 4000 psi.", ""),
            ("$ ¶ sorry C2 should be 4180", "C1|4210; C2|4180; C3|4400 & 4"),
            ("$ Cores are 4 in diameter, 8 in long.", ""),
            ("$ Truck 117, ticket 558210, poured 7:45, broke at 28 days ¶ report please", ""),
        ],
        [
            ("$ ¶ slump was really 6", ""),
            ("$ ¶ *3950 for C2", ""),
            ("$ Correction: C2 should be 3950.", ""),
            ("slump 4 in. C1 4,210, C2 4,150 (sorry, 3,950), C3 4,400", ""),
        ],
        ("{key: slump, unit: in}", "slump <= 5"),
    ),
    "anchors": Trade(
        "anchor, {key: load, unit: kN}, {key: movement, unit: mm}",
        "load >= 40 and movement <= 2",
        "Tests 4 Jan 2027. A1 45.2 kN 1.1 mm, A2 43.8 kN 1.3 mm, A3 47.5 kN 0.9 mm",
        "A1|45.2|1.1; A2|43.8|1.3; A3|47.5|0.9",
        [
            ("$. M16 anchors, 125 mm embedment, 18 mm hole, 12 °C.", ""),
            ("$ ¶ A2 should be 48.3 ¶ no scratch that, A2 is 43.8 after all", ""),
            ("$ ¶ A3 should be 46.5 kN. All need 40 kN", "A1|45.2|1.1; A2|43.8|1.3; A3|46.5|0.9"),
            ("$ ¶ these were on level 3, back on site in 20 min", ""),
        ],
        [
            ("$, A4 pulled out at 22", ""),
            ("$ ¶ the second one moved 3, misread the dial", ""),
            ("$ ¶ A2 only got to 38", ""),
            ("$ ¶ A1 and A3 should both be 2.8 mm", "A1|45.2|1.1; A2|43.8|1.3; A3|47.5|2.8"),
        ],
    ),
    "water": Trade(
        "outlet, {key: hot, unit: °C}, {key: cold, unit: °C}",
        "hot >= 50 and cold <= 20",
        "Monthly temps\nKitchen 57 14\nStaff WC 54 15\nShower 52 13",
        "Kitchen|57|14; Staff WC|54|15; Shower|52|13",
        [
            ("$\nCalorifier flow 62, return 55", ""),
            ("$ ¶ ran each for 2 minutes, probe serial 88213", ""),
            ("$\nPlant room 46 16", "Kitchen|57|14; Staff WC|54|15; Shower|52|13; Plant room|46|16"),
            ("$ ¶ thanks ¶ can you do the log, I am off at 4", ""),
        ],
        [
            ("$\nPlant room 46 16", ""),
            ("$ ¶ went back to the shower and it never got past 47", ""),
            ("$ ¶ cold in the kitchen crept up to 23 after the flush", ""),
            ("$\nCleaners cupboard 14 14", ""),
        ],
    ),
    "bakery": Trade(
        "tray, {key: core, unit: °C}",
        "core >= 75",
        "tray A 82C tray B 79C tray C 84C, chill 70 min",
        "A|82; B|79; C|84 & 70",
        [
            ("$. Oven at 190C", ""),
            ("$. 240 pies, batch 4471", ""),
            ("$ ¶ chill was 80 min not 70", "A|82; B|79; C|84 & 80"),
            ("$. Baked 35 min, 60 pies to a tray", ""),
        ],
        [
            ("$ ¶ la bandeja B en realidad dio 71", ""),
            ("$ ¶ timer says they were in the blast chiller for 105", ""),
            ("$, tray D 70", ""),
            ("$ ¶ sorry, chilling took 2 hours", ""),
        ],
        ("{key: chill, unit: min}", "chill <= 90"),
    ),
    "coating": Trade(
        "spot, {key: dft, unit: um}",
        "dft >= 250",
        "North 280um, South 305um, East 290um, West 265um",
        "North|280; South|305; East|290; West|265",
        [
            ("$. Steel 14 °C, RH 62%, dew point 7 °C", ""),
            ("$. Average 285", ""),
            ("Tank 12, gauge PT-6000, shim checked 08:10 ¶ $", ""),
            ("$ ¶ West redone, 272", "North|280; South|305; East|290; West|272"),
        ],
        [
            ("$, Roof 190um", ""),
            ("$ ¶ West war doch nur 235", ""),
            ("$ ¶ 215 on the south face, fat fingers", ""),
            ("North 280um, South 305um, East 290um, West 265um no hang on 245um", ""),
        ],
    ),
    "electrical": Trade(
        "circuit, {key: zs, label: Zs, unit: ohm}, {key: trip, unit: ms}",
        "zs <= 1.37 and trip <= 300",
        "DB2\nL1 | 0.42 | 28\nL2 | 0.88 | 31\nL3 | 1.05 | 24",
        "L1|0.42|28; L2|0.88|31; L3|1.05|24",
        [
            ("$\nsupply 238 V, 30 mA RCDs, 32 A breakers", ""),
            ("$ ¶ L2 Zs should be 0.86", "L1|0.42|28; L2|0.86|31; L3|1.05|24"),
            ("$ ¶ max Zs is 1.37 for these", ""),
            ("$ ¶ 2 sockets cracked on L3, told the client", ""),
        ],
        [
            ("$\nL4 | 1.62 | 27", ""),
            ("$ ¶ L3 1.50, I transposed it", ""),
            ("$ ¶ retested the RCD on L2, 340 this time", ""),
            ("DB2\nL1 | 0.42 | 28\nL2 | 1.88 | 31\nL3 | 1.05 | 24", ""),
        ],
    ),
    "microbiology": Trade(
        "sample, {key: count, unit: cfu/g}",
        "count <= 100",
        "S-101: 20 cfu/g; S-102: 45 cfu/g; S-103: 10 cfu/g",
        "S-101|20; S-102|45; S-103|10",
        [
            ("$. Incubated 48 h at 37 °C", ""),
            ("Lot 20270103, 25 g portions ¶ $", ""),
            ("$; S-104: 380 cfu/g ¶ that 380 needs a call to QA", "S-101|20; S-102|45; S-103|10; S-104|380"),
            ("$ ¶ per ISO 4833, plates read by Mia", ""),
        ],
        [
            ("$; S-104: 2400 cfu/g", ""),
            ("$ ¶ forgot the dilution on S-102, so 450", ""),
            ("$ ¶ S-103 >100", ""),
            ("$ ¶ le dernier est à 160 après recomptage", ""),
        ],
    ),
    "cold store": Trade(
        "unit, {key: temp, unit: °C}",
        "temp <= -18",
        "F1 -21.5, F2 -19.0, F3 -22.4",
        "F1|-21.5; F2|-19.0; F3|-22.4",
        [
            ("06:30 round: $", ""),
            ("$ ¶ F2 door seal ordered, PO 77120", ""),
            ("F1 -21.5, F2 -12.0, F3 -22.4 ¶ typo, F2 is -19.0", ""),
            ("$. Warehouse is 16 °C today", ""),
        ],
        [
            ("$, F4 -9.5", ""),
            ("$ ¶ F2 showing -15 now that I look properly", ""),
            ("F1 -21.5, F2 -17.0, F3 -22.4", "F1|-21.5; F2|-22.4; F3|-17.0"),
            ("$ ¶ middle one was minus 16", ""),
        ],
    ),
    "machining": Trade(
        "part, {key: bore, unit: mm}",
        "bore >= 24.98 and bore <= 25.02",
        "part 1 25.004\npart 2 24.996\npart 3 25.011",
        "1|25.004; 2|24.996; 3|25.011",
        [
            ("Drawing 4410-B rev 3, nominal 25.000\n$", ""),
            ("$\n3 parts out of 500, 20 °C in the room", ""),
            ("$ ¶ part 2 remeasured 24.998", "1|25.004; 2|24.998; 3|25.011"),
            ("$ ¶ tolerance is 24.98 to 25.02", ""),
        ],
        [
            ("$\npart 4 25.031", ""),
            ("$ ¶ 25.041 for the third, read the wrong scale", ""),
            ("$ ¶ Teil 2: 24,969", ""),
            ("$ ¶ ~25.011~ 25.027", ""),
        ],
    ),
    "lifting": Trade(
        "sling, {key: wear, unit: '%'}, {key: proof, unit: t}",
        "wear <= 10 and proof >= 4",
        "SL-7 wear 3% proof 4.2 t\nSL-8 wear 6% proof 4.1 t",
        "SL-7|3|4.2; SL-8|6|4.1",
        [
            ("$\nboth 3 m long, due again in 6 months", ""),
            ("$\nSL-9 wear 14% proof 4.0 t", "SL-7|3|4.2; SL-8|6|4.1; SL-9|14|4.0"),
            ("$ ¶ SL-8 tag is faded but readable", ""),
            ("$ ¶ ring Jo on 07700 900123 when it is done", ""),
        ],
        [
            ("$\nSL-9 wear 14% proof 4.0 t", ""),
            ("$ ¶ SL-8 is more like 12 at the eye", ""),
            ("$ ¶ load cell was off, first sling only saw 3.6", ""),
            ("$ ¶ SL-7 wear eleven percent, not 3", ""),
        ],
    ),
}
