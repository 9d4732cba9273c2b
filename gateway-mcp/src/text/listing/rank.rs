//! Which tools a query finds, and in what order.

use tabwire_proto::{link::Tool, room::tool_listing::Entry};

const MAX_WORDS: usize = 16;
/// What a word counts for in a tool's name, title and description.
const WEIGHTS: [f64; 3] = [4.0, 2.0, 1.0];

pub struct Query {
    whole: String,
    words: Vec<String>,
}

/// So that `add_item` finds `addItem`.
fn fold(text: &str) -> String {
    text.to_lowercase().replace(['_', '-', '.'], "")
}

/// So that `invoices` finds `get_invoice`.
fn singular(word: &str) -> &str {
    word.strip_suffix('s').filter(|stem| stem.len() > 2).unwrap_or(word)
}

impl Query {
    pub fn new(text: &str) -> Self {
        let folded = fold(text);
        let words =
            folded.split(|character: char| character.is_whitespace() || character.is_ascii_punctuation());
        let words: Vec<_> = words.filter(|word| !word.is_empty()).take(MAX_WORDS).collect();
        Self { whole: words.concat(), words: words.into_iter().map(|word| singular(word).into()).collect() }
    }

    pub fn finds_name(&self, name: &str) -> bool {
        let name = fold(name);
        self.words.is_empty() || self.words.iter().any(|word| name.contains(word))
    }

    /// The tools that have any of the words. The one of that very name comes first, then those with every word.
    /// Among equals, a word counts for more the fewer tools have it.
    pub fn rank(&self, entries: Vec<Entry>) -> Vec<Entry> {
        if self.words.is_empty() {
            return entries;
        }
        let none = Tool::default();
        let tools = entries.iter().map(|entry| entry.tool.as_ref().unwrap_or(&none));
        let weights: Vec<_> = tools.clone().map(|tool| self.weights(tool)).collect();
        let rarity = |word: usize| {
            let holders = weights.iter().filter(|of_tool| of_tool[word] > 0.0).count();
            (weights.len() as f64 / holders.max(1) as f64).ln_1p()
        };
        let rarities: Vec<_> = (0..self.words.len()).map(rarity).collect();
        let score = |(tool, weights): (&Tool, &Vec<f64>)| {
            let sum: f64 = weights.iter().zip(&rarities).map(|(weight, rarity)| weight * rarity).sum();
            (fold(&tool.name) == self.whole, !weights.contains(&0.0), (sum * 1_000.0) as u64)
        };
        let scores: Vec<_> = tools.zip(&weights).map(score).collect();
        let mut found: Vec<_> = scores.into_iter().zip(entries).filter(|((.., sum), _)| *sum > 0).collect();
        found.sort_by_key(|(score, _)| std::cmp::Reverse(*score));
        found.into_iter().map(|(_, entry)| entry).collect()
    }

    /// For each word, the weight of the best place in which `tool` has it, or 0.
    fn weights(&self, tool: &Tool) -> Vec<f64> {
        let texts = [&tool.name, &tool.title, &tool.description].map(|text| fold(text));
        let weight =
            |word: &String| texts.iter().position(|text| text.contains(word)).map_or(0.0, |at| WEIGHTS[at]);
        self.words.iter().map(weight).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(query: &str) -> Vec<String> {
        let entry = |(name, description): (&str, &str)| Entry {
            tool: Some(Tool { name: name.into(), description: description.into(), ..Tool::default() }),
            ..Entry::default()
        };
        let tools = [
            ("add_item_note", "Adds a note to the item."),
            ("addItem", "Adds the item."),
            ("list_customers", "Lists the customers, with any overdue invoice."),
            ("get_invoice", "Gets the invoice. 請求書を表示"),
        ];
        let ranked = Query::new(query).rank(tools.map(entry).into());
        ranked.into_iter().map(|entry| entry.tool.unwrap().name).collect()
    }

    #[test]
    fn the_best_match_comes_first() {
        assert_eq!(found("add_item"), ["addItem", "add_item_note"]);
        assert_eq!(found("Invoices?"), ["get_invoice", "list_customers"]);
        assert_eq!(found("overdue invoices"), ["list_customers", "get_invoice"]);
        assert_eq!(found("show me the customers")[0], "list_customers");
        assert_eq!(found("請求書"), ["get_invoice"]);
        assert_eq!((found("weather").len(), found(" * ").len()), (0, 4));
    }
}
